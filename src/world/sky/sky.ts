import { Graph } from '../../gpu/graph.js';
import type { SourceTexture } from '../../materials/description.js';
import { pickBrightSky, resampleSky, shrinkSky, SKY_CELLS, SKY_STRIPS, SkySums, sumSky } from './sky-split.gen.js';
import { BRIGHT_SKY_SAMPLES, SMALL_SKY_SIZE } from './sky.gen.js';

export interface SkyBindings {
  environmentMap: GPUTexture;
  environmentSampler: GPUSampler;
  smallSky: GPUTexture;
  brightSky: GPUTexture;
}

/** The environment map, and the two small textures that are made from it when it changes. */
export class Sky {
  bindings: SkyBindings;
  readonly #graph: Graph;
  readonly #sampler: GPUSampler;
  #source: SourceTexture | undefined;
  #version = 0;

  constructor(device: GPUDevice) {
    this.#graph = new Graph(device);
    this.#sampler = device.createSampler({ magFilter: 'linear', minFilter: 'linear', addressModeU: 'repeat' });
    this.bindings = this.#split(undefined);
  }

  get bytes(): number {
    return this.#graph.bytes;
  }

  /** Makes the small textures again if the map is another or has a new version, and returns whether it did. */
  update(environment: SourceTexture | undefined): boolean {
    if (environment === this.#source && (environment?.version ?? 0) === this.#version) return false;
    this.#source = environment;
    this.#version = environment?.version ?? 0;
    this.bindings = this.#split(environment?.texture);
    return true;
  }

  dispose(): void {
    this.#graph.dispose();
  }

  #split(environmentMap: GPUTexture | undefined): SkyBindings {
    const graph = this.#graph;
    const bindings = {
      environmentMap: environmentMap ?? graph.texture('no environment', 'rgba16float', [1, 1]),
      environmentSampler: this.#sampler,
      smallSky: graph.texture('small sky', 'rgba32uint', [SMALL_SKY_SIZE, SMALL_SKY_SIZE]),
      brightSky: graph.texture('bright sky', 'rg32uint', [BRIGHT_SKY_SAMPLES, 1]),
    };
    if (environmentMap) {
      const resources = {
        ...bindings,
        skyCells: graph.buffer('sky cells', SKY_CELLS * SKY_CELLS * 16),
        skySums: graph.buffer('sky sums', SkySums.bytes),
        smallSkyOut: bindings.smallSky,
        brightSkyOut: bindings.brightSky,
      };
      graph.pass('resample sky', resampleSky, [SKY_CELLS, SKY_CELLS], resources);
      graph.pass('sum sky', sumSky, SKY_STRIPS, resources);
      graph.pass('pick bright sky', pickBrightSky, BRIGHT_SKY_SAMPLES, resources);
      graph.pass('shrink sky', shrinkSky, [SMALL_SKY_SIZE, SMALL_SKY_SIZE], resources);
    }
    graph.submit();
    return bindings;
  }
}
