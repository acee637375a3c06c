/** A 64-bit hash of 32-bit words that can be fed a slice at a time. Bakes store it, so it never changes. */
export class Fingerprint {
  #low = 0x811c9dc5;
  #high = 0x9e3779b9;

  add(words: Uint32Array): this {
    let low = this.#low;
    let high = this.#high;
    for (let i = 0; i < words.length; i++) {
      low = Math.imul(low ^ words[i], 0x85ebca6b);
      low ^= low >>> 15;
      high = Math.imul(high + low, 0xc2b2ae35);
      high ^= high >>> 13;
    }
    this.#low = low;
    this.#high = high;
    return this;
  }

  get value(): bigint {
    return (BigInt(this.#high >>> 0) << 32n) | BigInt(this.#low >>> 0);
  }
}

export const bitsOf = (floats: Float32Array): Uint32Array =>
  new Uint32Array(floats.buffer, floats.byteOffset, floats.length);

/** Hashing this many words takes about a millisecond. */
const WORDS_PER_SLICE = 1 << 18;

/** Hashes a mesh's triangles into the key of its baked BLAS. It yields now and then, so that other work can run. */
export function* keyOf(positions: Float32Array): Generator<void, bigint> {
  const fingerprint = new Fingerprint();
  for (let first = 0; first < positions.length; first += WORDS_PER_SLICE) {
    if (first > 0) yield;
    fingerprint.add(bitsOf(positions.subarray(first, first + WORDS_PER_SLICE)));
  }
  return fingerprint.value;
}
