import { viewOf } from '../gpu/bind-groups.js';
import { Graph } from '../gpu/graph.js';
import { textureBytes } from '../gpu/resources.js';
import { Bake, bakeLayer, shrinkLayer } from './bake.gen.js';
import type { SourceTexture } from './description.js';
import { NO_LAYER } from './material.gen.js';

/** What one layer shows: colour and alpha, from either texture or both. */
export interface LayerSources {
  color?: SourceTexture;
  alpha?: SourceTexture;
}

interface Layer extends LayerSources {
  /** The sum of the sources' versions when it was baked. */
  baked: number;
}

/** Rays rarely resolve more, even in a mirror. */
const MAX_LAYER_SIZE = 1024;
const MIN_LAYER_SIZE = 16;
/** Four bytes a texel, and a third more for the mip levels. */
const BYTES_PER_TEXEL = 16 / 3;
/** Layers are added in steps, so that a few new textures do not bake the others again. */
const LAYER_STEP = 4;

const sameSources = (a: LayerSources, b: LayerSources): boolean => a.color === b.color && a.alpha === b.alpha;

/** The textures that hits read: one square layer of an array each, as large as a memory budget allows. */
export class Atlas {
  texture: GPUTexture;
  readonly #graph: Graph;
  readonly #sampler: GPUSampler;
  #layers: Layer[] = [];

  constructor(device: GPUDevice, sampler: GPUSampler) {
    this.#graph = new Graph(device);
    this.#sampler = sampler;
    this.texture = this.#createTexture(1, LAYER_STEP);
  }

  get bytes(): number {
    return textureBytes(this.texture);
  }

  /** Makes the atlas hold `wanted`, baking what is new or changed. What does not fit has no layer. */
  update(wanted: readonly LayerSources[], budgetBytes: number): void {
    const kept = this.#layers.filter((layer) => wanted.some((sources) => sameSources(layer, sources)));
    const places = new Map(this.#layers.map((layer, index) => [layer, index]));
    const { maxTextureArrayLayers } = this.#graph.device.limits;
    for (const sources of wanted) {
      if (kept.length < maxTextureArrayLayers && !kept.some((layer) => sameSources(layer, sources))) {
        kept.push({ ...sources, baked: -1 });
      }
    }
    this.#layers = kept;
    const replaced = this.#fit(budgetBytes);
    kept.forEach((layer, index) => {
      const version = (layer.color?.version ?? 0) + (layer.alpha?.version ?? 0);
      if (replaced || layer.baked !== version || places.get(layer) !== index) this.#bake(layer, index);
      layer.baked = version;
    });
    this.#graph.submit();
  }

  layerOf(sources: LayerSources): number {
    const index = this.#layers.findIndex((layer) => sameSources(layer, sources));
    return index < 0 ? NO_LAYER : index;
  }

  dispose(): void {
    this.texture.destroy();
    this.#graph.dispose();
  }

  /** True if the texture had to be replaced. */
  #fit(budgetBytes: number): boolean {
    const count = Math.max(1, Math.ceil(this.#layers.length / LAYER_STEP)) * LAYER_STEP;
    const sides = this.#layers.flatMap(({ color, alpha }) => [color, alpha]).map((source) => source?.texture);
    const largest = Math.max(1, ...sides.map((texture) => Math.max(texture?.width ?? 1, texture?.height ?? 1)));
    const affordable = 2 ** Math.floor(Math.log2(Math.sqrt(budgetBytes / (count * BYTES_PER_TEXEL))));
    const needed = Math.max(2 ** Math.ceil(Math.log2(largest)), this.#layers.length > 0 ? MIN_LAYER_SIZE : 1);
    const size = Math.max(1, Math.min(MAX_LAYER_SIZE, affordable, needed));
    if (size === this.texture.width && count === this.texture.depthOrArrayLayers) return false;
    this.texture.destroy();
    this.texture = this.#createTexture(size, count);
    return true;
  }

  #createTexture(size: number, layers: number): GPUTexture {
    return this.#graph.device.createTexture({
      label: 'material atlas',
      format: 'rgba8unorm',
      size: [size, size, layers],
      mipLevelCount: Math.log2(size) + 1,
      usage: GPUTextureUsage.STORAGE_BINDING | GPUTextureUsage.TEXTURE_BINDING,
    });
  }

  #bake({ color, alpha }: LayerSources, layer: number): void {
    const { texture } = this;
    const graph = this.#graph;
    const level = (index: number): GPUTextureView => viewOf(texture, '2d-array', index);
    const bake = graph.uniform(`layer ${layer}`, Bake, {
      layer,
      colorMapWeight: color ? 1 : 0,
      alphaMapWeight: alpha ? 1 : 0,
    });
    graph.pass('bake', bakeLayer, [texture.width, texture.width], {
      bake,
      bakeSource: (color ?? alpha)!.texture,
      bakeAlphaSource: (alpha ?? color)!.texture,
      bakeSampler: this.#sampler,
      atlasLevel: level(0),
    });
    for (let i = 1; i < texture.mipLevelCount; i++) {
      const size = texture.width >> i;
      graph.pass('shrink', shrinkLayer, [size, size], { bake, finerLevel: level(i - 1), atlasLevel: level(i) });
    }
  }
}
