// Typed arrays for work that is done many times a second. The memory of a dead array counts toward the next full garbage
// collection until it is found, so such work takes its arrays from one buffer.

/** It holds what the BVH of a thousand boxes is built with. */
const BYTES = 2 ** 19;

interface ArrayType<Data> {
  new (length: number): Data;
  new (buffer: ArrayBuffer, byteOffset: number, length: number): Data;
  BYTES_PER_ELEMENT: number;
}

let memory: Uint8Array<ArrayBuffer> | undefined;
/** Outside of `withScratch` there is no room. */
let used = Infinity;

/** Returns an array of zeros. Within `withScratch`, it is valid only until that returns. */
export function scratchArray<Data>(Type: ArrayType<Data>, length: number): Data {
  const start = used;
  const end = start + 8 * Math.ceil((length * Type.BYTES_PER_ELEMENT) / 8);
  if (end > BYTES) return new Type(length);
  used = end;
  return new Type(memory!.fill(0, start, end).buffer, start, length);
}

/** Runs `work`, whose result must not hold any of its scratch arrays. */
export function withScratch<Result>(work: () => Result): Result {
  const before = used;
  memory ??= new Uint8Array(BYTES);
  if (used === Infinity) used = 0;
  try {
    return work();
  } finally {
    used = before;
  }
}
