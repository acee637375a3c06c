import { Graph } from '../../gpu/graph.js';
import type { SourceTexture } from '../../materials/description.js';
import { copyLightMap, LightMapCopy } from './light-map-copy.gen.js';
import { LIGHT_MAP_SIZE } from './light_maps.gen.js';

/** This many fit one under another in a texture of WebGPU's default limit. */
export const MAX_LIGHT_MAPS = 8192 / LIGHT_MAP_SIZE;

/** Small copies of the textures that shape light, in one texture. */
export class LightMaps {
  texture: GPUTexture;
  readonly #graph: Graph;
  #held: { source: SourceTexture; version: number }[] = [];

  constructor(device: GPUDevice) {
    this.#graph = new Graph(device);
    this.texture = this.#copy([], new Set());
  }

  get bytes(): number {
    return this.#graph.bytes;
  }

  /** Holds the first `MAX_LIGHT_MAPS` of `sources`, some of which are `profiles`. Returns whether any changed. */
  update(sources: ReadonlySet<SourceTexture>, profiles: ReadonlySet<unknown>): boolean {
    const wanted = [...sources].slice(0, MAX_LIGHT_MAPS);
    const isHeld = (source: SourceTexture, i: number): boolean =>
      this.#held[i].source === source && this.#held[i].version === source.version;
    if (wanted.length === this.#held.length && wanted.every(isHeld)) return false;
    this.#held = wanted.map((source) => ({ source, version: source.version }));
    this.texture = this.#copy(wanted, profiles);
    return true;
  }

  /** Maps are numbered from 1. One that it does not hold gets 0. */
  numberOf(wanted: SourceTexture | undefined): number {
    return wanted ? this.#held.findIndex(({ source }) => source === wanted) + 1 : 0;
  }

  dispose(): void {
    this.#graph.dispose();
  }

  #copy(sources: readonly SourceTexture[], profiles: ReadonlySet<unknown>): GPUTexture {
    const graph = this.#graph;
    const side = sources.length > 0 ? LIGHT_MAP_SIZE : 1;
    const lightMapsOut = graph.texture('light maps', 'r32uint', [side, side * Math.max(1, sources.length)]);
    sources.forEach((source, i) => {
      const lightMapCopy = graph.uniform(`light map ${i}`, LightMapCopy, {
        map: i + 1,
        isProfile: Number(profiles.has(source)),
      });
      graph.pass('copy light map', copyLightMap, [side, side], {
        lightMapCopy,
        lightMapSource: source.texture,
        lightMapsOut,
      });
    });
    graph.submit();
    return lightMapsOut;
  }
}
