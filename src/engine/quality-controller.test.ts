import { describe, expect, test } from 'vitest';
import { passTimes } from '../gpu/timer.js';
import { QualityController } from './quality-controller.js';
import { LOWEST_LEVEL, settingsAtLevel } from './quality-levels.js';
import { resolveSettings } from './settings.js';

const PIXELS = 1920 * 1080;
const SETTINGS = resolveSettings({ targetMs: 8 });
const PASSES = 20;

/** A GPU whose time follows the work that it is given: about 3.6 for `balanced`, and 0.4 for `lowest`. */
function costOf({ maxPixels, diffuseStride, reflectionBudget, probeBudget }) {
  const lit = Math.min(maxPixels, PIXELS) / PIXELS;
  return lit * (0.8 + 6 / diffuseStride ** 2 + 4 * reflectionBudget) + probeBudget / 3072 + 0.1;
}

/** Each gives the ticks of a frame's passes, or none, and how long they take to arrive. */
const CLOCKS = {
  'exact timestamps': { ticks: (i, ms) => [1 + i * ms, 1 + (i + 1) * ms], lagMs: 0 },
  // All passes are said to begin together, as on Apple's GPUs.
  'overlapping timestamps': { ticks: (i, ms) => [1, 1 + (i + 1) * ms], lagMs: 0 },
  'timestamps that are polled every 100 ms': { ticks: (i, ms) => [1 + i * ms, 1 + (i + 1) * ms], lagMs: 100 },
  'timestamps of zero': { ticks: () => [0, 0], lagMs: 0 },
  'no timestamps': { ticks: undefined, lagMs: 0 },
};

/** Runs a display's frames for `seconds`. A frame takes whole periods, or its own time if `hertz` is infinite. */
function simulate(clock, machine, seconds, state?) {
  const { slowness, othersMs = 3, hertz = 60, vendor = 'nvidia', hitchEvery = Infinity } = machine;
  state ??= { controller: new QualityController({ vendor }), now: 0, reading: undefined };
  const { controller } = state;
  const frames = [];
  for (const end = state.now + 1000 * seconds; state.now < end;) {
    const lightingMs = slowness * costOf(controller.afford(SETTINGS, PIXELS));
    const { level } = controller;
    if (state.reading && state.now >= state.reading.at) {
      controller.noteGpuTime(state.reading.ms, state.reading.level);
      state.reading = undefined;
    }
    if (clock.ticks && !state.reading) {
      const ticks = Array.from({ length: PASSES }, (_, i) => clock.ticks(i, lightingMs / PASSES)).flat();
      const times = passTimes(
        Array(PASSES).fill('pass'),
        BigInt64Array.from(ticks, (ms) => BigInt(Math.round(1e6 * ms))),
      );
      state.reading = { at: state.now + clock.lagMs, ms: times[0].ms, level };
    }
    controller.noteFrame(state.now, SETTINGS.targetMs);
    const busyMs = lightingMs + othersMs + ((frames.length + 1) % hitchEvery === 0 ? 100 : 0);
    const frameMs = hertz === Infinity ? busyMs : Math.ceil((busyMs * hertz) / 1000) * (1000 / hertz);
    frames.push({ level, lightingMs, frameMs });
    state.now += frameMs;
  }
  return { frames, state };
}

const shareOf = (frames, holds) => frames.filter(holds).length / frames.length;
const settled = (clock, machine) => simulate(clock, machine, 60, simulate(clock, machine, 30).state).frames;

describe.each(Object.entries(CLOCKS))('with %s', (name, clock) => {
  const isTimed = !/zero|^no /.test(name);

  test.each([
    [3, 60],
    [6, 60],
    [15, 60],
    [6, 144],
    [6, Infinity],
  ])('a GPU %d times slower at %d Hz keeps the pace, at about the best level that does', (slowness, hertz) => {
    const frames = settled(clock, { slowness, hertz });
    expect(shareOf(frames, ({ frameMs }) => frameMs < 17.7)).toBeGreaterThan(0.97);
    if (isTimed) expect(shareOf(frames, ({ lightingMs }) => lightingMs <= 8)).toBeGreaterThan(0.97);
    expect(Math.min(...frames.map(({ lightingMs }) => lightingMs))).toBeGreaterThan(isTimed ? 4.5 : 6);
    expect(frames.filter(({ level }, i) => i > 0 && level !== frames[i - 1].level).length).toBeLessThanOrEqual(2);
  });

  test('a very slow GPU is at the lowest level within six seconds, and stays there', () => {
    const { state } = simulate(clock, { slowness: 60 }, 6);
    expect(
      shareOf(simulate(clock, { slowness: 60 }, 60, state).frames, ({ level }) => level >= LOWEST_LEVEL - 1),
    ).toBeGreaterThan(0.97);
  });

  test("it makes room for three's own passes", () => {
    const frames = settled(clock, { slowness: 2, othersMs: 13 });
    expect(shareOf(frames, ({ frameMs }) => frameMs < 17)).toBeGreaterThan(0.97);
    expect(Math.min(...frames.map(({ lightingMs }) => lightingMs))).toBeGreaterThan(2);
  });

  test.each([
    ['a display of 30 Hz', { slowness: 1, hertz: 30 }],
    ['an application that is slow by itself', { slowness: 0.5, othersMs: 45 }],
    ['hitches', { slowness: 1, hitchEvery: 10 }],
  ])('%s costs no quality', (_, machine) => {
    expect(shareOf(settled(clock, machine), ({ level }) => level === 0)).toBe(1);
  });

  test('it climbs from a low guess to all that was asked for within four seconds', () => {
    const { frames, state } = simulate(clock, { slowness: 1, vendor: 'qualcomm' }, 4);
    expect([frames[0].level, frames.at(-1).level]).toEqual([LOWEST_LEVEL, 0]);
    expect(state.controller.afford(SETTINGS, PIXELS)).toBe(SETTINGS);
  });

  test('it gives all back when a heavy scene has passed', () => {
    const { state } = simulate(clock, { slowness: 15 }, 10);
    expect(state.controller.level).toBeGreaterThan(4);
    expect(simulate(clock, { slowness: 1 }, 25, state).frames.at(-1).level).toBe(0);
  });
});

test('the first level fits the adapter, and with no target there is none', () => {
  const levelOf = (adapter, settings = SETTINGS) => {
    const controller = new QualityController(adapter);
    controller.afford(settings, PIXELS);
    return controller.level;
  };
  const levels = ['nvidia', 'amd', 'apple', 'intel', 'arm'].map((vendor) => levelOf({ vendor }));
  expect(levels).toEqual([0, 3, 6, 8, LOWEST_LEVEL]);
  expect(levelOf({ vendor: 'google', isFallbackAdapter: true })).toBe(LOWEST_LEVEL);
  expect(levelOf({ vendor: 'arm' }, resolveSettings({ targetMs: null }))).toBe(0);
});

test.each(['low', 'balanced', 'high'] as const)(
  'from %s, every level is cheaper, and the last costs as lowest does',
  (quality) => {
    const levels = Array.from({ length: LOWEST_LEVEL + 1 }, (_, level) =>
      settingsAtLevel(resolveSettings({ quality }), level, PIXELS),
    );
    for (const [level, settings] of levels.entries()) {
      expect(() => resolveSettings(settings)).not.toThrow();
      if (level > 0) expect(costOf(settings)).toBeLessThan(costOf(levels[level - 1]));
    }
    expect(costOf(levels[LOWEST_LEVEL])).toBe(costOf(resolveSettings({ quality: 'lowest' })));
  },
);

test('an option that is already cheaper than lowest stays', () => {
  const cheap = { diffuseStride: 4, probeBudget: 16, filterLevels: 0, maxPixels: 100, reflectionMaxRoughness: 0 };
  expect(settingsAtLevel(resolveSettings(cheap), LOWEST_LEVEL, PIXELS)).toMatchObject(cheap);
});
