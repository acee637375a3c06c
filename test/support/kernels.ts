import { linkModule, readModules } from '../../scripts/shaders/link.js';

/** Links a test's own WESL, which may import the product's modules, and returns its kernels by entry point. */
export async function linkKernels(source: string) {
  const { declarations, kernels } = await linkModule({ ...readModules(), 'test.wesl': source }, 'test.wesl');
  return Object.fromEntries(kernels.map((kernel) => [kernel.entry, { ...kernel, code: declarations }]));
}
