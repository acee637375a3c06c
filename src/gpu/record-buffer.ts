import { Words, type Struct } from './struct.js';

/** Two edits that are at most this many bytes apart share one upload, since each call has a cost of its own. */
const MAX_GAP_BYTES = 2048;

/** An array of structs on the GPU, with a copy on the CPU. It uploads only the records that were written. */
export class RecordBuffer<Value> {
  /** Growing replaces both the copy and the buffer. */
  words: Words;
  buffer: GPUBuffer;
  readonly #device: GPUDevice;
  readonly #struct: Struct<Value>;
  /** The first and the end record of each run that was written since the last upload. */
  #edits: [first: number, end: number][] = [];

  constructor(device: GPUDevice, label: string, struct: Struct<Value>) {
    this.#device = device;
    this.#struct = struct;
    this.words = new Words(struct.bytes);
    this.buffer = this.#createBuffer(label);
  }

  get bytes(): number {
    return this.buffer.size;
  }

  write(index: number, value: Value): void {
    const { bytes } = this.#struct;
    if ((index + 1) * bytes > this.words.u32.byteLength) {
      const old = this.words.u32;
      this.words = new Words(bytes * Math.ceil(1.5 * (index + 1)));
      this.words.u32.set(old);
    }
    this.#struct.write(this.words, (index * bytes) / 4, value);
    this.touch(index, index + 1);
  }

  /** Marks the records from `first` up to `end` for upload, after their `words` were edited directly. */
  touch(first: number, end: number): void {
    const last = this.#edits.at(-1);
    if (last?.[1] === first) last[1] = end;
    else this.#edits.push([first, end]);
  }

  upload(): void {
    if (this.#edits.length === 0) return;
    const { bytes } = this.#struct;
    const { buffer: data } = this.words.u32;
    if (data.byteLength > this.buffer.size) {
      this.buffer.destroy();
      this.buffer = this.#createBuffer(this.buffer.label);
      this.#edits = [[0, data.byteLength / bytes]];
    }
    const edits = this.#edits.sort(([a], [b]) => a - b);
    this.#edits = [];
    for (let i = 0; i < edits.length;) {
      const [first] = edits[i];
      let end = first;
      while (i < edits.length && (edits[i][0] - end) * bytes <= MAX_GAP_BYTES) end = Math.max(end, edits[i++][1]);
      this.#device.queue.writeBuffer(this.buffer, first * bytes, data, first * bytes, (end - first) * bytes);
    }
  }

  dispose(): void {
    this.buffer.destroy();
  }

  #createBuffer(label: string): GPUBuffer {
    const { STORAGE, UNIFORM, COPY_DST } = GPUBufferUsage;
    return this.#device.createBuffer({ label, size: this.words.u32.byteLength, usage: STORAGE | UNIFORM | COPY_DST });
  }
}
