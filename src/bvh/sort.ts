export const KEY_BITS = 30;

const DIGIT_BITS = 10;
const DIGIT_MASK = 2 ** DIGIT_BITS - 1;

const starts = new Int32Array(DIGIT_MASK + 2);

/** The indices of `keys`, of `KEY_BITS` each, from the least key up. A stable radix sort. */
export function sortedIndices(keys: Int32Array): Int32Array {
  let from = new Int32Array(keys.length);
  let to = new Int32Array(keys.length);
  for (let i = 0; i < keys.length; i++) from[i] = i;
  for (let shift = 0; shift < KEY_BITS; shift += DIGIT_BITS) {
    sortByDigit(keys, shift, from, to);
    [from, to] = [to, from];
  }
  return from;
}

function sortByDigit(keys: Int32Array, shift: number, from: Int32Array, to: Int32Array): void {
  starts.fill(0);
  for (let i = 0; i < keys.length; i++) starts[((keys[i] >> shift) & DIGIT_MASK) + 1]++;
  for (let digit = 0; digit < DIGIT_MASK; digit++) starts[digit + 1] += starts[digit];
  for (let i = 0; i < keys.length; i++) to[starts[(keys[from[i]] >> shift) & DIGIT_MASK]++] = from[i];
}
