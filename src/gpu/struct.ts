/** One block of memory, seen as each of WGSL's 32-bit types. */
export class Words {
  readonly f32: Float32Array<ArrayBuffer>;
  readonly u32: Uint32Array<ArrayBuffer>;
  readonly i32: Int32Array<ArrayBuffer>;

  constructor(bytes: number) {
    this.f32 = new Float32Array(bytes / 4);
    this.u32 = new Uint32Array(this.f32.buffer);
    this.i32 = new Int32Array(this.f32.buffer);
  }
}

/** The host's side of a WGSL struct, as the shader build emits it. */
export interface Struct<Value> {
  bytes: number;
  /** Stores `value` from the word `at` on. */
  write(words: Words, at: number, value: Value): void;
}

/** Lays `values` out as a WGSL array. An empty one gets a zeroed element, since a binding cannot be empty. */
export function packStructs<Value>(struct: Struct<Value>, values: readonly Value[]): Uint32Array<ArrayBuffer> {
  const words = new Words(struct.bytes * Math.max(1, values.length));
  values.forEach((value, index) => struct.write(words, (index * struct.bytes) / 4, value));
  return words.u32;
}
