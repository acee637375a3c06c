import { getOrCreate } from '../util/maps.js';
import type { Kernel, Resource } from './kernel.js';
import type { Resources, Size } from './resources.js';

/**
 * A texture whose contents last from the first pass of a frame that binds it to the last. It has no memory until the
 * frame is submitted, and then shares that with others whose lifetimes do not overlap its own.
 */
export class Scratch {
  readonly name: string;
  readonly format: GPUTextureFormat;
  readonly width: number;
  readonly height: number;

  constructor(name: string, format: GPUTextureFormat, size: Size) {
    this.name = name;
    this.format = format;
    this.width = size[0];
    this.height = size[1];
  }
}

/** A texture that passes can bind. */
export type PassTexture = GPUTexture | Scratch;

export interface BoundPass {
  name: string;
  kernel: Kernel;
  /** In the order of the kernel's bindings. */
  resources: (Resource | Scratch)[];
}

interface Lifetime {
  /** The first and the last pass that bind the texture. */
  first: number;
  last: number;
  bindings: { pass: BoundPass; index: number }[];
}

/** They are in the order of their first passes. */
function lifetimesOf(passes: readonly BoundPass[]): Map<Scratch, Lifetime> {
  const lifetimes = new Map<Scratch, Lifetime>();
  passes.forEach((pass, now) => {
    for (let index = 0; index < pass.resources.length; index++) {
      const resource = pass.resources[index];
      if (!(resource instanceof Scratch)) continue;
      const lifetime = getOrCreate(lifetimes, resource, (): Lifetime => ({ first: now, last: now, bindings: [] }));
      if (lifetime.bindings.length === 0 && !Object.values(pass.kernel.bindings)[index].storageTexture)
        throw new Error(
          `The pass "${pass.name}" reads the scratch texture "${resource.name}" before any pass writes it`,
        );
      lifetime.last = now;
      lifetime.bindings.push({ pass, index });
    }
  });
  return lifetimes;
}

/** Replaces each scratch texture in `passes` with the first texture of its format and size that is free for its lifetime. */
export function allocateScratch(passes: readonly BoundPass[], resources: Resources): void {
  const busyUntil = new Map<string, number[]>();
  lifetimesOf(passes).forEach(({ first, last, bindings }, { format, width, height }) => {
    const shape = `${format} ${width}x${height}`;
    const pool = getOrCreate(busyUntil, shape, (): number[] => []);
    const free = pool.findIndex((until) => until < first);
    const slot = free < 0 ? pool.length : free;
    pool[slot] = last;
    const texture = resources.texture(`scratch ${shape} ${slot}`, format, [width, height]);
    for (const { pass, index } of bindings) pass.resources[index] = texture;
  });
}
