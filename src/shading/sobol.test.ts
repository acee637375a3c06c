import { expect, test } from 'vitest';
import { shaderFunction } from '../../test/support/evaluate.js';

const COUNT = 256;
const points = await shaderFunction(
  'import package::shading::sobol::sobol4;',
  `return sobol4(index % ${COUNT}u + u32(input[0].y), u32(input[0].x));`,
);

/** The most points in one cell of a grid, which has `cells[d]` along dimension `d`. */
function fullestCell(found: number[][], cells: number[]): number {
  const counts = new Map<string, number>();
  for (const point of found) {
    const key = cells.map((count, d) => Math.floor(point[d] * count)).join();
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return Math.max(...counts.values());
}

test.each([0, 1024, 2 ** 16 + 256])('256 points from index %d on fill every grid evenly', async (first) => {
  const found = await points([[7, first]], COUNT);
  for (let d = 0; d < 4; d++)
    expect(
      fullestCell(
        found,
        [0, 1, 2, 3].map((each) => (each === d ? COUNT : 1)),
      ),
    ).toBe(1);
  for (const across of [2, 16, 64]) expect(fullestCell(found, [across, COUNT / across, 1, 1])).toBe(1);
  expect(fullestCell(found, [1, 1, 8, 16])).toBe(2);
  expect(fullestCell(found, [2, 2, 2, 4])).toBe(8);
});

test('the seeds scatter one point over the whole cube', async () => {
  const seeds = Array.from({ length: 2048 }, (_, seed) => [seed, 0]);
  const fifths = (await points(seeds, COUNT)).filter((_, i) => i % COUNT === 5);
  // Each of the 16 cells expects 128, give or take 11.
  expect(fullestCell(fifths, [2, 2, 2, 2])).toBeLessThan(170);
});
