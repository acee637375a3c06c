import { linkModule, readModules, usesIn } from '../../scripts/shaders/link.js';
import { kernelOf, withBindingNumbers } from '../../src/gpu/shader-tables.js';

/** Links a test's own WESL, which may import the product's modules, and returns its kernels by entry point. */
export async function linkKernels(source: string) {
  const { declarations, kernels } = await linkModule({ ...readModules(), 'test.wesl': source }, 'test.wesl');
  const code = withBindingNumbers(declarations);
  return Object.fromEntries(
    kernels.map((kernel) => [
      kernel.entry,
      kernelOf(code, kernel.entry, kernel.workgroup, usesIn(declarations, kernel)),
    ]),
  );
}
