import { expect, test } from 'vitest';
import { Governor } from './quality-controller.js';
import { resolveSettings } from './settings.js';

const PIXELS = 1920 * 1080;

/** A GPU whose time follows the work that it is given. */
function costOf({ maxPixels, diffuseStride, reflectionBudget, probeBudget }, slowness) {
  const lit = Math.min(maxPixels, PIXELS) / PIXELS;
  return slowness * (lit * (1 + 6 / diffuseStride ** 2 + 4 * reflectionBudget) + probeBudget / 2048);
}

function run(governor, settings, slowness, frames) {
  const times = [];
  for (let frame = 0; frame < frames; frame++) {
    times.push(costOf(governor.afford(settings, PIXELS), slowness));
    governor.note(times.at(-1), settings.targetMs);
  }
  return times;
}

test.each([2.5, 4, 8])('holds the target without hunting on a GPU %d times slower', (slowness) => {
  const times = run(new Governor(), resolveSettings({ targetMs: 8 }), slowness, 400).slice(-200);
  expect(times[0]).toBeLessThanOrEqual(8);
  expect(times[0]).toBeGreaterThan(5);
  expect(new Set(times).size).toBe(1);
});

test('gives back all that was asked for when there is time, and never more', () => {
  const governor = new Governor();
  const settings = resolveSettings({ targetMs: 8 });
  run(governor, settings, 8, 200);
  run(governor, settings, 0.1, 200);
  expect(governor.afford(settings, PIXELS)).toBe(settings);
});

test('a hitch moves nothing', () => {
  const governor = new Governor();
  const settings = resolveSettings({ targetMs: 8 });
  for (let frame = 0; frame < 60; frame++) governor.note(frame % 10 === 0 ? 100 : 7, 8);
  expect(governor.afford(settings, PIXELS)).toBe(settings);
});
