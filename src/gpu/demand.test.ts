import { expect, test } from 'vitest';
import { Demand } from './demand.js';

test('a size grows at once, and shrinks only when the demand has stayed low', () => {
  const demand = new Demand(1000, 1.3);
  const size = () => demand.size(1e6, 1e7);
  expect(size()).toBe(1e6);
  demand.note(2e6);
  expect(size()).toBe(2.6e6);
  for (const asked of [...Array(7).fill(1e5), 2e6, ...Array(7).fill(1e5)]) demand.note(asked);
  expect(size()).toBe(2.6e6);
  demand.note(2e5);
  expect(size()).toBe(2.6e5);
  demand.forget();
  expect(size()).toBe(1e6);
});

test('a size stays within its bounds', () => {
  const demand = new Demand(1000, 1.3);
  expect(demand.size(10, 5000)).toBe(1000);
  demand.note(1e6);
  expect(demand.size(10, 5000)).toBe(5000);
});
