import { expect, test } from 'vitest';
import { QualityController } from './quality-controller.js';
import { resolveSettings } from './settings.js';

const PIXELS = 1920 * 1080;

/** A GPU whose time follows the work that it is given. */
function costOf({ maxPixels, diffuseStride, reflectionBudget, probeBudget }, slowness) {
  const lit = Math.min(maxPixels, PIXELS) / PIXELS;
  return slowness * (lit * (1 + 6 / diffuseStride ** 2 + 4 * reflectionBudget) + probeBudget / 2048);
}

function run(controller, settings, slowness, frames) {
  const times = [];
  for (let frame = 0; frame < frames; frame++) {
    times.push(costOf(controller.afford(settings, PIXELS), slowness));
    controller.note(times.at(-1), settings.targetMs);
  }
  return times;
}

test.each([2.5, 4, 8])('holds the target without hunting on a GPU %d times slower', (slowness) => {
  const times = run(new QualityController(), resolveSettings({ targetMs: 8 }), slowness, 400).slice(-200);
  expect(times[0]).toBeLessThanOrEqual(8);
  expect(times[0]).toBeGreaterThan(5);
  expect(new Set(times).size).toBe(1);
});

test('gives back all that was asked for when there is time, and never more', () => {
  const controller = new QualityController();
  const settings = resolveSettings({ targetMs: 8 });
  run(controller, settings, 8, 200);
  run(controller, settings, 0.1, 200);
  expect(controller.afford(settings, PIXELS)).toBe(settings);
});

test('a hitch moves nothing', () => {
  const controller = new QualityController();
  const settings = resolveSettings({ targetMs: 8 });
  for (let frame = 0; frame < 60; frame++) controller.note(frame % 10 === 0 ? 100 : 7, 8);
  expect(controller.afford(settings, PIXELS)).toBe(settings);
});
