import { expect, test } from 'vitest';
import { scratchArray, withScratch } from './scratch.js';

test('scratch arrays are zero and apart, and share memory only within a piece of work that has room for them', () => {
  const work = () => {
    const arrays = [scratchArray(Uint8Array, 3), scratchArray(Float64Array, 2), scratchArray(Int32Array, 1e6)];
    expect(arrays.map((array) => array.some(Boolean))).toEqual([false, false, false]);
    arrays.forEach((array, i) => array.fill(i + 1));
    withScratch(() => scratchArray(Uint8Array, 64).fill(9));
    expect([...arrays[0], ...arrays[1], arrays[2].length]).toEqual([1, 1, 1, 2, 2, 1e6]);
    return arrays.map(({ buffer }) => buffer);
  };
  const [first, second, outside] = [withScratch(work), withScratch(work), work()];
  expect(second.map((buffer) => buffer === first[0])).toEqual([true, true, false]);
  expect(new Set([first[0], ...outside]).size).toBe(4);
});
