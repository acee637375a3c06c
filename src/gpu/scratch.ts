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

  constructor(name: string, format: GPUTextureFormat, [width, height]: Size) {
    this.name = name;
    this.format = format;
    this.width = width;
    this.height = height;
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

/** The first and the last pass that bind each scratch texture, in the order of the first. */
function lifetimesOf(passes: readonly BoundPass[]): Map<Scratch, { first: number; last: number }> {
  const lifetimes = new Map<Scratch, { first: number; last: number }>();
  for (const [index, { name, kernel, resources }] of passes.entries()) {
    for (let i = 0; i < resources.length; i++) {
      const resource = resources[i];
      if (!(resource instanceof Scratch)) continue;
      if (!lifetimes.has(resource) && !Object.values(kernel.bindings)[i].storageTexture)
        throw new Error(`The pass "${name}" reads the scratch texture "${resource.name}" before any pass writes it`);
      getOrCreate(lifetimes, resource, () => ({ first: index, last: index })).last = index;
    }
  }
  return lifetimes;
}

/** Gives each scratch texture of `passes` the first texture of its format and size that is free for its lifetime. */
export function allocateScratch(passes: readonly BoundPass[], resources: Resources): Map<Scratch, GPUTexture> {
  const textures = new Map<Scratch, GPUTexture>();
  const busyUntil = new Map<string, number[]>();
  for (const [scratch, { first, last }] of lifetimesOf(passes)) {
    const { format, width, height } = scratch;
    const shape = `${format} ${width}x${height}`;
    const pool = getOrCreate(busyUntil, shape, (): number[] => []);
    const free = pool.findIndex((until) => until < first);
    const index = free < 0 ? pool.length : free;
    pool[index] = last;
    textures.set(scratch, resources.texture(`scratch ${shape} ${index}`, format, [width, height]));
  }
  return textures;
}
