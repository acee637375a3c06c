import { readBuffer } from './readback.js';

export interface PassTime {
  name: string;
  ms: number;
}

const MAX_TIMED_PASSES = 256;

/** Times passes with timestamp queries. The device must have the `timestamp-query` feature. */
export class PassTimer {
  readonly #device: GPUDevice;
  readonly #querySet: GPUQuerySet;
  readonly #ticks: GPUBuffer;
  #names: string[] = [];

  constructor(device: GPUDevice) {
    this.#device = device;
    this.#querySet = device.createQuerySet({ type: 'timestamp', count: 2 * MAX_TIMED_PASSES });
    this.#ticks = device.createBuffer({
      size: 16 * MAX_TIMED_PASSES,
      usage: GPUBufferUsage.QUERY_RESOLVE | GPUBufferUsage.COPY_SRC,
    });
  }

  beginFrame(): void {
    this.#names = [];
  }

  /** What to pass as `timestampWrites` for the pass called `name`. */
  time(name: string): GPUComputePassTimestampWrites | undefined {
    if (this.#names.length === MAX_TIMED_PASSES) return undefined;
    const first = 2 * (this.#names.push(name) - 1);
    return { querySet: this.#querySet, beginningOfPassWriteIndex: first, endOfPassWriteIndex: first + 1 };
  }

  endFrame(encoder: GPUCommandEncoder): void {
    encoder.resolveQuerySet(this.#querySet, 0, 2 * this.#names.length, this.#ticks, 0);
  }

  /** The last frame's times, in order. Passes that share a name are added up. */
  async read(): Promise<PassTime[]> {
    const names = this.#names;
    const nanoseconds = new BigInt64Array(await readBuffer(this.#device, this.#ticks));
    const totals = new Map<string, number>();
    names.forEach((name, i) => {
      const ms = Math.max(0, Number(nanoseconds[2 * i + 1] - nanoseconds[2 * i]) / 1e6);
      totals.set(name, (totals.get(name) ?? 0) + ms);
    });
    return [...totals].map(([name, ms]) => ({ name, ms }));
  }

  dispose(): void {
    this.#querySet.destroy();
    this.#ticks.destroy();
  }
}
