import type { Constants, Kernel } from './kernel.js';
import { getOrCreate } from '../util/maps.js';

const declared = new WeakMap<Kernel['code'], Set<string>>();

/** Those of `constants` that are set and that the kernel declares. WebGPU refuses any other. */
export function constantsFor({ code }: Kernel, constants: Constants): Constants {
  const names = getOrCreate(
    declared,
    code,
    () => new Set(code.flatMap((text) => /^override (\w+)/.exec(text)?.[1] ?? [])),
  );
  return Object.fromEntries(Object.entries(constants).filter(([name, value]) => value && names.has(name)));
}
