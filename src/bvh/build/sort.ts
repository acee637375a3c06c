import { scratchArray } from '../../util/scratch.js';

export const KEY_BITS = 30;

const DIGIT_BITS = 10;
const DIGITS = 2 ** DIGIT_BITS;
const DIGIT_MASK = DIGITS - 1;
/** Up to this many are sorted by insertion, which is quicker than counting every digit. */
const FEW = 64;

const starts = new Int32Array(3 * DIGITS);

/** Sorts `items` and their `keys`, of `KEY_BITS` each, in ascending order. This is a stable radix sort. */
export function sortByKeys(items: Int32Array, keys: Int32Array): void {
  if (items.length <= FEW) return sortByInsertion(items, keys);
  const spareItems = scratchArray(Int32Array, items.length);
  const spareKeys = scratchArray(Int32Array, keys.length);
  spareItems.set(items);
  spareKeys.set(keys);
  countDigits(keys);
  sortByDigit(0, spareItems, spareKeys, items, keys);
  sortByDigit(1, items, keys, spareItems, spareKeys);
  sortByDigit(2, spareItems, spareKeys, items, keys);
}

function sortByInsertion(items: Int32Array, keys: Int32Array): void {
  for (let i = 1; i < items.length; i++) {
    const item = items[i];
    const key = keys[i];
    let at = i;
    for (; at > 0 && keys[at - 1] > key; at--) {
      items[at] = items[at - 1];
      keys[at] = keys[at - 1];
    }
    items[at] = item;
    keys[at] = key;
  }
}

function countDigits(keys: Int32Array): void {
  starts.fill(0);
  for (let i = 0; i < keys.length; i++) {
    starts[keys[i] & DIGIT_MASK]++;
    starts[DIGITS + ((keys[i] >> DIGIT_BITS) & DIGIT_MASK)]++;
    starts[2 * DIGITS + (keys[i] >> (2 * DIGIT_BITS))]++;
  }
}

function sortByDigit(
  place: number,
  items: Int32Array,
  keys: Int32Array,
  toItems: Int32Array,
  toKeys: Int32Array,
): void {
  const first = place * DIGITS;
  for (let digit = first, total = 0; digit < first + DIGITS; digit++) {
    total += starts[digit];
    starts[digit] = total - starts[digit];
  }
  for (let i = 0; i < keys.length; i++) {
    const to = starts[first + ((keys[i] >> (place * DIGIT_BITS)) & DIGIT_MASK)]++;
    toItems[to] = items[i];
    toKeys[to] = keys[i];
  }
}

export const CURVE_CELLS = 1024;
/** Each number's bits, spread out to every third place. */
export const SPREAD_BITS = Int32Array.from({ length: CURVE_CELLS }, (_, cell) => parseInt(cell.toString(2), 8));
