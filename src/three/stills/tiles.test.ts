import { expect, test } from 'vitest';
import { STILL_FILTER_REACH } from '../../engine/index.js';
import { jitterOf, samplingOf, tilingOf } from './tiles.js';

test('tiles cover every length once, stay inside it, and overlap by the reach of the filter', () => {
  const isRight = (length) => {
    const { size, tiles } = tilingOf([length, 1]);
    const spans = tiles.map(([across]) => across);
    const fits = ({ start, from, to }, i) =>
      from === (spans[i - 1]?.to ?? 0) &&
      start >= 0 &&
      start + size[0] <= length &&
      start <= Math.max(0, from - STILL_FILTER_REACH) &&
      start + size[0] >= Math.min(length, to + STILL_FILTER_REACH);
    return size[0] <= 600 && spans.every(fits) && spans.at(-1).to === length;
  };
  expect(Array.from({ length: 8192 }, (_, i) => i + 1).filter((length) => !isRight(length))).toEqual([]);
});

test.each([1, 3, 4, 30, 256, 1000, 65_536])('%i samples are all taken, round the middle of the pixel', (samples) => {
  for (const hasLens of [false, true]) {
    const { rounds, supersampling, paths } = samplingOf(samples, hasLens);
    expect(rounds * paths * supersampling ** 2).toSatisfy((taken) => taken >= samples && taken <= 1.1 * samples);
    const jitters = Array.from({ length: rounds }, (_, round) => jitterOf(round, rounds));
    for (const axis of [0, 1]) expect(jitters.reduce((sum, jitter) => sum + jitter[axis], 0) / rounds).toBeCloseTo(0);
    expect(jitters.flat().every((offset) => Math.abs(offset) <= 0.5)).toBe(true);
  }
});
