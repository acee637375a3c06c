/** Consecutive records of a heap. */
export interface Block {
  readonly start: number;
  readonly count: number;
}

/** A buffer grows by at least this factor. A larger one means fewer copies while loading, and more unused memory. */
const GROWTH = 1.125;
/** A buffer shrinks when less than this share of it is below the last record in use. */
const LEAST_USE = 0.5;

/**
 * An allocator for records of one size. Its addresses run on across several storage buffers, which grow and shrink with
 * use. A buffer is used only when those before it are at their largest.
 */
export class Heap {
  readonly buffers: GPUBuffer[];
  /** The most records that it can hold. */
  readonly capacity: number;
  readonly #device: GPUDevice;
  readonly #label: string;
  readonly #recordBytes: number;
  readonly #recordsPerBuffer: number;
  /** The free blocks below `#end`, sorted by address. Adjacent ones are always merged. */
  readonly #gaps: Block[] = [];
  #end = 0;

  constructor(device: GPUDevice, label: string, recordBytes: number, recordsPerBuffer: number, bufferCount: number) {
    this.#device = device;
    this.#label = label;
    this.#recordBytes = recordBytes;
    this.#recordsPerBuffer = recordsPerBuffer;
    this.capacity = recordsPerBuffer * bufferCount;
    this.buffers = Array.from({ length: bufferCount }, () => this.#createBuffer(1));
  }

  get bytes(): number {
    return this.buffers.reduce((total, buffer) => total + buffer.size, 0);
  }

  /** Allocates `count` records in the shortest free run that holds them, if there is one. It may replace `buffers`. */
  allocate(count: number): Block | undefined {
    if (count === 0) return { start: 0, count };
    const gaps = this.#gaps;
    let index = -1;
    for (let i = 0; i < gaps.length; i++)
      if (gaps[i].count >= count && (index < 0 || gaps[i].count < gaps[index].count)) index = i;
    if (index >= 0) {
      const gap = gaps[index];
      if (gap.count === count) gaps.splice(index, 1);
      else gaps[index] = { start: gap.start + count, count: gap.count - count };
      return { start: gap.start, count };
    }
    if (this.#end + count > this.capacity) return undefined;
    this.#end += count;
    this.fit();
    return { start: this.#end - count, count };
  }

  free(block: Block): void {
    if (block.count === 0) return;
    const gaps = this.#gaps;
    let { start } = block;
    let end = start + block.count;
    let index = gaps.findLastIndex((gap) => gap.start < start) + 1;
    if (index < gaps.length && gaps[index].start === end) end += gaps.splice(index, 1)[0].count;
    if (index > 0 && gaps[index - 1].start + gaps[index - 1].count === start) start = gaps.splice(--index, 1)[0].start;
    if (end === this.#end) this.#end = start;
    else gaps.splice(index, 0, { start, count: end - start });
  }

  /** Stores whole records from the address `start` on. */
  write(start: number, data: Uint32Array<ArrayBuffer>): void {
    const bufferBytes = this.#recordsPerBuffer * this.#recordBytes;
    for (let done = 0; done < data.byteLength;) {
      const at = start * this.#recordBytes + done;
      const bytes = Math.min(data.byteLength - done, bufferBytes - (at % bufferBytes));
      const buffer = this.buffers[Math.floor(at / bufferBytes)];
      this.#device.queue.writeBuffer(buffer, at % bufferBytes, data.buffer, data.byteOffset + done, bytes);
      done += bytes;
    }
  }

  /** Replaces each buffer that is too small or mostly unused. */
  fit(): void {
    this.buffers.forEach((old, index) => {
      const needed = Math.max(1, Math.min(this.#recordsPerBuffer, this.#end - index * this.#recordsPerBuffer));
      const held = old.size / this.#recordBytes;
      if (needed <= held && needed >= held * LEAST_USE) return;
      const grown = Math.min(this.#recordsPerBuffer, Math.max(needed, Math.ceil(held * GROWTH)));
      const buffer = this.#createBuffer(needed > held ? grown : needed);
      const encoder = this.#device.createCommandEncoder({ label: this.#label });
      encoder.copyBufferToBuffer(old, 0, buffer, 0, Math.min(old.size, buffer.size));
      this.#device.queue.submit([encoder.finish()]);
      old.destroy();
      this.buffers[index] = buffer;
    });
  }

  dispose(): void {
    for (const buffer of this.buffers) buffer.destroy();
  }

  #createBuffer(records: number): GPUBuffer {
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    return this.#device.createBuffer({ label: this.#label, size: records * this.#recordBytes, usage });
  }
}
