import { resolveSettings, type Settings } from './settings.js';

/** Level 0 is what the settings ask for, and this one is as cheap as the `lowest` preset. */
export const LOWEST_LEVEL = 10;
/** One level costs about this many times the next. */
export const LEVEL_COST = 1.35;

/**
 * The levels between which each option moves from its own value to that of `lowest`. Rays go first, and pixels last.
 * Each of these is a uniform or a size, so a step compiles nothing, and history is carried across it.
 */
const SPANS = {
  reflectionBudget: [0, 3],
  diffuseBudget: [0, LOWEST_LEVEL],
  probeBudget: [0, LOWEST_LEVEL],
  reflectionMaxRoughness: [0, 6],
  diffuseStride: [1, 3],
  reflectionBounces: [2, 5],
  filterLevels: [3, LOWEST_LEVEL],
  maxPixels: [3, LOWEST_LEVEL],
} as const;
const FRACTIONS = new Set(['reflectionBudget', 'reflectionMaxRoughness']);
const LOWEST = resolveSettings({ quality: 'lowest' });

/** `settings` at `level`, for a picture of `picturePixels`. No option becomes dearer than it was. */
export function settingsAtLevel(settings: Settings, level: number, picturePixels: number): Settings {
  if (level === 0) return settings;
  const afforded = { ...settings, maxPixels: Math.min(settings.maxPixels, picturePixels) };
  for (const name of Object.keys(SPANS) as (keyof typeof SPANS)[]) {
    const [from, to] = SPANS[name];
    const asked = afforded[name];
    const cheapest = name === 'diffuseStride' ? Math.max(asked, LOWEST[name]) : Math.min(asked, LOWEST[name]);
    if (cheapest === asked || level <= from) continue;
    const value = level >= to ? cheapest : asked * (cheapest / asked) ** ((level - from) / (to - from));
    afforded[name] = FRACTIONS.has(name) ? value : Math.round(value);
  }
  afforded.traceGlass &&= level < LOWEST_LEVEL;
  return afforded;
}

export type AdapterInfo = Partial<Pick<GPUAdapterInfo, 'vendor' | 'isFallbackAdapter'>>;

/**
 * A vendor's name tells only the class of a GPU. Each guess fits the vendor's usual one, and errs toward cheap, since
 * the first seconds are better soft than slow.
 */
const FIRST_LEVELS: Partial<Record<string, number>> = {
  nvidia: 0,
  amd: 3,
  apple: 6,
  intel: 8,
  arm: LOWEST_LEVEL,
  qualcomm: LOWEST_LEVEL,
  'img-tec': LOWEST_LEVEL,
  samsung: LOWEST_LEVEL,
};
const UNKNOWN_VENDOR_LEVEL = 4;

/** The level to start from, before any frame has been timed. */
export function firstLevel({ vendor = '', isFallbackAdapter }: AdapterInfo): number {
  return isFallbackAdapter ? LOWEST_LEVEL : (FIRST_LEVELS[vendor] ?? UNKNOWN_VENDOR_LEVEL);
}
