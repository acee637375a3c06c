import { Graph } from '../gpu/graph.js';
import { readBuffer } from '../gpu/readback.js';
import { getOrCreate } from '../util/maps.js';
import { waitFor, type Scheduler, type Steps } from '../util/scheduler.js';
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
  /** It is raised when an average arrives. */
  version = 0;
  readonly #graph: Graph;
  readonly #sampler: GPUSampler;
  readonly #entries = new WeakMap<SourceTexture, Entry>();
  readonly #scheduler: Scheduler;

  constructor(device: GPUDevice, scheduler: Scheduler) {
    this.#scheduler = scheduler;
    this.#graph = new Graph(device);
    this.#sampler = device.createSampler({ magFilter: 'linear', minFilter: 'linear', mipmapFilter: 'linear' });
  }

  /** The latest known average, which is white at first. */
  of(source: SourceTexture | undefined): Average {
    return (source && this.#entries.get(source)?.average) ?? WHITE;
  }

  /** Starts to measure those that are out of date, and returns whether any is being measured. */
  request(sources: readonly SourceTexture[]): boolean {
    let isMeasuring = false;
    for (const source of sources) {
      const entry = getOrCreate(this.#entries, source, () => ({ average: WHITE, version: -1, measuring: false }));
      if (entry.version !== source.version && !entry.measuring) this.#measure(source, entry);
      isMeasuring ||= entry.measuring;
    }
    return isMeasuring;
  }

  dispose(): void {
    this.#graph.dispose();
  }

  #measure(source: SourceTexture, entry: Entry): void {
    const graph = this.#graph;
    const textureAverage = graph.buffer('average', AVERAGE_BYTES);
    const resources = { bakeSource: source.texture, bakeSampler: this.#sampler, textureAverage };
    graph.pass('average', averageTexture, 1, resources, { IS_SUMMED: source.isSummed ?? false });
    graph.submit();
    entry.version = source.version;
    entry.measuring = true;
    // A read fails only when the device is lost, which the application hears of from its renderer.
    const reading = readBuffer(graph.device, textureAverage).catch(() => undefined);
    this.#scheduler.start('update', this.#receive(entry, reading));
  }

  *#receive(entry: Entry, reading: Promise<ArrayBuffer | undefined>): Steps {
    const bytes = yield* waitFor(reading);
    entry.measuring = false;
    if (!bytes) return;
    // A texel that is not a number must not spread to every hit.
    const values = new Float32Array(bytes).map((value) => (Number.isFinite(value) ? value : 0));
    const peak = Math.max(...values.subarray(8, 11));
    entry.average = { covered: values.subarray(0, 4), plain: values.subarray(4, 8), peak };
    this.version++;
  }
}
