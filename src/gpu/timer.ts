import { readBuffer, readStaged, stagingBuffer } from './readback.js';

export interface PassTime {
  name: string;
  ms: number;
}

const MAX_TIMED_PASSES = 256;

/**
 * The time of each of `names` from its pair of timestamps. Passes that share a name are added up. Apple's GPUs let a
 * pass begin before the last has ended, so each counts only from there, and the times add up to the frame's.
 */
export function passTimes(names: readonly string[], nanoseconds: BigInt64Array): PassTime[] {
  const totals = new Map<string, number>();
  let counted = 0n;
  for (const [i, name] of names.entries()) {
    const [begin, end] = nanoseconds.subarray(2 * i, 2 * i + 2);
    const from = begin > counted ? begin : counted;
    // A timestamp that was not written is zero.
    const isValid = begin > 0n && end > from;
    totals.set(name, (totals.get(name) ?? 0) + (isValid ? Number(end - from) / 1e6 : 0));
    if (isValid) counted = end;
  }
  return [...totals].map(([name, ms]) => ({ name, ms }));
}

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

  /** The last frame's times, in order. */
  async read(): Promise<PassTime[]> {
    const names = this.#names;
    return passTimes(names, new BigInt64Array(await readBuffer(this.#device, this.#ticks)));
  }

  /** As `read`, in the frame's own encoder. Call the result once that is submitted. */
  encodeRead(encoder: GPUCommandEncoder): () => Promise<PassTime[]> {
    const names = this.#names;
    const bytes = this.#ticks.size;
    const staging = stagingBuffer(this.#device, bytes);
    encoder.copyBufferToBuffer(this.#ticks, 0, staging, 0, bytes);
    return async () => passTimes(names, new BigInt64Array(await readStaged(staging)));
  }

  dispose(): void {
    this.#querySet.destroy();
    this.#ticks.destroy();
  }
}
