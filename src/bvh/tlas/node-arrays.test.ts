import { expect, test } from 'vitest';
import { NodeArrayPool } from './node-arrays.js';

test('freed arrays go once to the next piece of about their size', () => {
  const pool = new NodeArrayPool();
  const first = pool.take(100);
  pool.release(first);
  expect([pool.take(64), pool.take(129), pool.take(128), pool.take(100)].map((arrays) => arrays === first)).toEqual([
    false,
    false,
    true,
    false,
  ]);
  expect([1, 2, 3, 64, 65].map((count) => pool.take(count).capacity)).toEqual([1, 2, 4, 64, 128]);
});
