import { Graph } from '../gpu/graph.js';
import { readBuffers } from '../gpu/readback.js';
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
  readonly #requested = new Map<SourceTexture, Entry>();

  constructor(device: GPUDevice, scheduler: Scheduler) {
    this.#scheduler = scheduler;
    this.#graph = new Graph(device);
    this.#sampler = device.createSampler({ magFilter: 'linear', minFilter: 'linear', mipmapFilter: 'linear' });
  }

  /** The latest known average, which is white at first. */
  of(source: SourceTexture | undefined): Average {
    return (source && this.#entries.get(source)?.average) ?? WHITE;
  }

  /** Has the next `submit` measure those that are out of date, and returns whether any is being measured. */
  request(sources: readonly SourceTexture[]): boolean {
    let isMeasuring = false;
    for (const source of sources) {
      const entry = getOrCreate(this.#entries, source, () => ({ average: WHITE, version: -1, measuring: false }));
      if (entry.version !== source.version && !entry.measuring) this.#requested.set(source, entry);
      isMeasuring ||= entry.measuring || this.#requested.has(source);
    }
    return isMeasuring;
  }

  /** Measures all that were requested together, since a load has dozens and each submit and read has a cost. */
  submit(): void {
    if (this.#requested.size === 0) return;
    const graph = this.#graph;
    const buffers = Array.from(this.#requested, ([source, entry], i) => {
      const textureAverage = graph.buffer(`average ${i}`, AVERAGE_BYTES);
      const resources = { bakeSource: source.texture, bakeSampler: this.#sampler, textureAverage };
      graph.pass('average', averageTexture, 1, resources, { IS_SUMMED: source.isSummed ?? false });
      Object.assign(entry, { version: source.version, measuring: true });
      return textureAverage;
    });
    graph.submit();
    // A read fails only when the device is lost, which the application hears of from its renderer.
    const reading = readBuffers(graph.device, buffers).catch(() => undefined);
    this.#scheduler.start('update', this.#receive([...this.#requested.values()], reading));
    this.#requested.clear();
  }

  dispose(): void {
    this.#graph.dispose();
  }

  *#receive(entries: readonly Entry[], reading: Promise<ArrayBuffer | undefined>): Steps {
    const bytes = yield* waitFor(reading);
    for (const entry of entries) entry.measuring = false;
    if (!bytes) return;
    for (const [i, entry] of entries.entries()) {
      const measured = new Float32Array(bytes, i * AVERAGE_BYTES, AVERAGE_BYTES / 4);
      // A texel that is not a number must not spread to every hit.
      const values = measured.map((value) => (Number.isFinite(value) ? value : 0));
      const peak = Math.max(...values.subarray(8, 11));
      entry.average = { covered: values.subarray(0, 4), plain: values.subarray(4, 8), peak };
    }
    this.version++;
  }
}
