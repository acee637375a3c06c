import { Graph } from '../gpu/graph.js';
import { readBuffer } from '../gpu/readback.js';
import { averageTexture } from './bake.gen.js';
import type { SourceTexture } from './description.js';

export interface Average {
  /** The colour weighted by alpha, then the mean alpha. */
  covered: ArrayLike<number>;
  plain: ArrayLike<number>;
  /** The brightest colour channel. */
  peak: number;
}

interface Entry {
  average: Average;
  version: number;
  measuring: boolean;
}

const WHITE: Average = { covered: [1, 1, 1, 1], plain: [1, 1, 1, 1], peak: 1 };
const AVERAGE_BYTES = 48;

/** The mean of each texture, measured on the GPU and read back in the background. */
export class TextureAverages {
  /** Raised when an average arrives. */
  version = 0;
  readonly #graph: Graph;
  readonly #sampler: GPUSampler;
  readonly #entries = new WeakMap<SourceTexture, Entry>();
  readonly #pending = new Set<Promise<void>>();

  constructor(device: GPUDevice) {
    this.#graph = new Graph(device);
    this.#sampler = device.createSampler({ magFilter: 'linear', minFilter: 'linear', mipmapFilter: 'linear' });
  }

  /** The latest known average, which is white at first. Starts a measurement if that is out of date. */
  of(source: SourceTexture | undefined): Average {
    if (!source) return WHITE;
    const entry = this.#entries.get(source) ?? { average: WHITE, version: -1, measuring: false };
    this.#entries.set(source, entry);
    if (entry.version !== source.version && !entry.measuring) {
      const done = this.#measure(source, entry).finally(() => this.#pending.delete(done));
      this.#pending.add(done);
    }
    return entry.average;
  }

  async settle(): Promise<void> {
    await Promise.all(this.#pending);
  }

  dispose(): void {
    this.#graph.dispose();
  }

  async #measure(source: SourceTexture, entry: Entry): Promise<void> {
    const graph = this.#graph;
    const textureAverage = graph.buffer('average', AVERAGE_BYTES);
    const resources = { bakeSource: source.texture, bakeSampler: this.#sampler, textureAverage };
    graph.pass('average', averageTexture, 1, resources, { IS_SUMMED: source.isSummed ?? false });
    graph.submit();
    entry.version = source.version;
    entry.measuring = true;
    // A read fails only when the device is lost, which the application hears of from its renderer.
    const bytes = await readBuffer(graph.device, textureAverage).catch(() => undefined);
    entry.measuring = false;
    if (!bytes) return;
    // A texel that is not a number must not spread to every hit.
    const values = new Float32Array(bytes).map((value) => (Number.isFinite(value) ? value : 0));
    const peak = Math.max(...values.subarray(8, 11));
    entry.average = { covered: values.subarray(0, 4), plain: values.subarray(4, 8), peak };
    this.version++;
  }
}
