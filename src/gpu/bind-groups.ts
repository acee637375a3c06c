import type { Kernel, Resource } from './kernel.js';
import { getOrCreate, sameItems } from '../util/maps.js';
import type { Pipeline } from './pipelines.js';

const views = new WeakMap<GPUTexture, Map<string, GPUTextureView>>();

/** A view that is made once, so that bind groups that use it can be found again. All levels if none is named. */
export function viewOf(texture: GPUTexture, dimension: GPUTextureViewDimension = '2d', level?: number): GPUTextureView {
  const known = getOrCreate(views, texture, () => new Map<string, GPUTextureView>());
  return getOrCreate(known, level === undefined ? dimension : `${dimension} ${level}`, () => {
    const levels = level === undefined ? {} : { baseMipLevel: level, mipLevelCount: 1 };
    const aspect = texture.format.startsWith('depth') ? 'depth-only' : 'all';
    return texture.createView({ dimension, aspect, ...levels });
  });
}

interface CachedGroup {
  resources: Resource[];
  group: GPUBindGroup;
}

/** Enough for a kernel that runs several times a frame on history that alternates. */
const GROUPS_PER_PIPELINE = 32;

/** Keeps recent bind groups, so that a steady frame makes none. */
export class BindGroups {
  readonly #device: GPUDevice;
  readonly #recent = new Map<Pipeline, CachedGroup[]>();

  constructor(device: GPUDevice) {
    this.#device = device;
  }

  /** `resources` are in the order of the kernel's bindings. */
  get(pipeline: Pipeline, kernel: Kernel, resources: Resource[]): GPUBindGroup {
    const recent = getOrCreate(this.#recent, pipeline, (): CachedGroup[] => []);
    const known = recent.find((cached) => sameItems(cached.resources, resources));
    if (known) return known.group;

    const entries = Object.values(kernel.bindings).map(
      ({ binding, buffer, texture, storageTexture }, i): GPUBindGroupEntry => {
        const resource = resources[i];
        if (buffer) return { binding, resource: { buffer: resource as GPUBuffer } };
        const dimension = (texture ?? storageTexture)?.viewDimension;
        return { binding, resource: 'createView' in resource ? viewOf(resource, dimension) : resource };
      },
    );
    const group = this.#device.createBindGroup({ label: kernel.entry, layout: pipeline.layout, entries });
    recent.unshift({ resources, group });
    recent.splice(GROUPS_PER_PIPELINE);
    return group;
  }

  clear(): void {
    this.#recent.clear();
  }
}
