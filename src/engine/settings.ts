import { DEBUG_VIEWS, type DebugView } from '../render/debug/views.js';
import { MAX_PROBE_JOBS } from '../render/probes/work.gen.js';
import type { AlphaMethod } from '../world/materials/opacities.js';
import { check, FLAG, givenIn, integer, number, oneOf, SHARE, type Rule } from '../util/rules.js';

export type Quality = 'lowest' | 'low' | 'balanced' | 'high';

/** Every option can change while it runs. One that is not given takes its value from `quality`. */
export interface Settings {
  /** The preset for the finer options. Default `'balanced'`. */
  quality: Quality;
  /** An inner buffer to show in place of the picture. */
  debug: DebugView | null;
  /** Shows the path tracer, which adds samples in each frame, in place of the real-time picture. */
  reference: boolean;
  /** The samples that it adds to each pixel in a frame. Default 1. */
  referenceSamples: number;
  /** While nothing moves, a path-traced still is made in the background and faded in. A number is its samples. */
  refine: boolean | number;
  /** Brightens a dark picture and dims a bright one, gradually. A pair is the least and the most that it multiplies by. */
  autoExposure: boolean | readonly [least: number, most: number];
  /** Times each pass on the GPU, for `stats()`. */
  timing: boolean;
  /** The GPU time to hold, by tracing less than the other options ask for. 8 in a browser, and `null`, off, in Node. */
  targetMs: number | null;
  /** The same scene and seed start with the same noise. */
  seed: number;
  /** `true` is temporal anti-aliasing. `'fxaa'` is rougher, and leaves no trails. */
  antialias: boolean | 'fxaa';
  /** Multiplies the diffuse light that rays gather. 1 is physical. */
  intensity: number;
  /** Whether geometry blocks ambient and hemisphere lights, as it does the environment. */
  occludeAmbient: boolean;
  /** With false, no shadow map is drawn while frames are lit, and the lights that have one are traced as the others are. */
  shadowMaps: boolean;
  /** For materials with `seasons`: 0 is spring, 1 summer, 2 autumn, 3 winter and 4 spring again. */
  season: number;
  /** The most pixels that are lit. A larger picture shares their light. */
  maxPixels: number;
  /** Diffuse light and the shadows of lamps are traced for every so many pixels, each way. */
  diffuseStride: number;
  /** The most diffuse rays in a frame. Whatever it is, there are between 0.4 and 2 for each cell. */
  diffuseBudget: number;
  /** In probe spacings. A diffuse ray that meets nothing within this reads the probes: calmer, and less exact. */
  diffuseRayLength: number;
  /** Darkens creases beyond what is physical, from 0 to 1. */
  occlusion: number;
  /** The most frames that light is averaged over while nothing changes. */
  historyFrames: number;
  /** Levels of the diffuse light's spatial filter. Each makes it 2.6 times as wide. */
  filterLevels: number;
  /** A lone sample is cut to this many times its pixel's history. */
  fireflyLimit: number;
  /** How many lights, 0 to 2, get a shadow ray from every pixel. */
  keyLights: number;
  /** How a point finds the lamps whose range holds it. `'auto'` takes the grid if their ranges are alike, or else the tree. */
  lightLookup: 'auto' | 'grid' | 'tree' | 'loop';
  /** Probes traced or relit in a frame. */
  probeBudget: number;
  /** The rays that each probe keeps. 64 take a quarter of the memory, and give blotchier bounce light. */
  probeRays: 64 | 256;
  /** How many of the finest probe spacings span the view. */
  probeDensity: number;
  /** Whether a ray or the probes' depth maps decide which probes a point sees. The maps can leak. */
  probeVisibility: 'traced' | 'moments';
  /** Darkens the probes' light at hits that are nearer than their spacing, from 0 to 1. */
  probeOcclusion: number;
  /** The most reflection rays in a frame, for each lit pixel. */
  reflectionBudget: number;
  /** 2 shows mirrors in mirrors, and gives contact shadows to what they show from off screen. */
  reflectionBounces: number;
  /** A rougher non-metal takes its reflection from the diffuse light. Metals trace up to twice this. */
  reflectionMaxRoughness: number;
  /** In probe spacings, at roughness 1; smoother rays go farther. A ray that ends reads the probes. */
  reflectionRayLength: number;
  /** Traces refraction through solids, clear coats, and the light of see-through surfaces behind others. */
  traceGlass: boolean;
  /** The share of a reflection's lobe, from its tail, that gets no rays. */
  reflectionTailCut: number;
  /** Reflections are filtered at this power. Under 1 calms bright spots and loses some of their light. */
  reflectionCompression: number;
  /** Gives more reflection rays to the tiles where reflections show most. */
  variableRate: boolean;
  /** Tries rays on screen first, where they meet meshes that are not traced. `'auto'` does so if there are any. */
  screenTrace: boolean | 'auto';
  /** Keeps a depth map of the sun, which saves most hits their shadow ray while the sun stands still. `'auto'` does so in a large picture. */
  sunMap: boolean | 'auto';
  /** How rays meet foliage: by its texture, as shrunk triangles, or by chance. `'auto'` chooses for each kind of ray. */
  alphaMethod: AlphaMethod;
  /** The most cut-out or glass surfaces that a ray tests. The next one stops it, though it be clear. */
  alphaTests: number;
  /** GPU memory for the textures that rays see. */
  atlasMegabytes: number;
  /** The most instances that are traced. Past it, impostors stand for clusters of those that look smallest. */
  instanceBudget: number;
  /** Instances farther than this from the camera are not traced. */
  traceRadius: number;
}

export const MAX_INSTANCES = 500_000;
export const MAX_STILL_SAMPLES = 65_536;

const BALANCED: Settings = {
  quality: 'balanced',
  debug: null,
  reference: false,
  referenceSamples: 1,
  refine: false,
  autoExposure: false,
  timing: false,
  targetMs: 'document' in globalThis || 'importScripts' in globalThis ? 8 : null,
  seed: 0,
  antialias: true,
  intensity: 1,
  occludeAmbient: true,
  shadowMaps: true,
  season: 1,
  maxPixels: 1920 * 1200,
  diffuseStride: 2,
  diffuseBudget: 245_000,
  diffuseRayLength: Infinity,
  occlusion: 0,
  historyFrames: 128,
  filterLevels: 4,
  fireflyLimit: 1000,
  keyLights: 2,
  lightLookup: 'auto',
  probeBudget: 1024,
  probeRays: 256,
  probeDensity: 10,
  probeVisibility: 'traced',
  probeOcclusion: 0,
  reflectionBudget: 0.25,
  reflectionBounces: 3,
  reflectionMaxRoughness: 0.45,
  reflectionRayLength: Infinity,
  traceGlass: true,
  reflectionTailCut: 0,
  reflectionCompression: 1,
  variableRate: true,
  screenTrace: 'auto',
  sunMap: 'auto',
  alphaMethod: 'auto',
  alphaTests: Infinity,
  atlasMegabytes: 24,
  instanceBudget: 150_000,
  traceRadius: Infinity,
};

const PRESETS: Record<Quality, Partial<Settings>> = {
  lowest: {
    maxPixels: 544 * 306,
    diffuseStride: 3,
    diffuseBudget: 12_000,
    filterLevels: 3,
    keyLights: 1,
    probeBudget: 256,
    probeRays: 64,
    reflectionBudget: 0.1,
    reflectionBounces: 1,
    reflectionMaxRoughness: 0.3,
    traceGlass: false,
    screenTrace: false,
    atlasMegabytes: 3,
    instanceBudget: 20_000,
  },
  low: {
    maxPixels: 1056 * 594,
    diffuseStride: 3,
    diffuseBudget: 48_000,
    filterLevels: 3,
    keyLights: 1,
    probeBudget: 512,
    reflectionBudget: 0.1,
    reflectionBounces: 1,
    reflectionMaxRoughness: 0.3,
    screenTrace: false,
    atlasMegabytes: 16,
    instanceBudget: 50_000,
  },
  balanced: {},
  high: {
    diffuseStride: 1,
    diffuseBudget: 1_500_000,
    filterLevels: 5,
    probeBudget: 2048,
    reflectionBudget: 1,
    reflectionBounces: 4,
    atlasMegabytes: 160,
    instanceBudget: 400_000,
  },
};

export const MAX_REFERENCE_SAMPLES = 64;

const RULES: Record<keyof Settings, Rule> = {
  quality: oneOf(...Object.keys(PRESETS)),
  debug: oneOf(null, ...DEBUG_VIEWS),
  reference: FLAG,
  referenceSamples: integer(1, MAX_REFERENCE_SAMPLES),
  refine: {
    expected: `true, false or a whole number from 1 to ${MAX_STILL_SAMPLES}`,
    accepts: (value) => FLAG.accepts(value) || integer(1, MAX_STILL_SAMPLES).accepts(value),
  },
  autoExposure: {
    expected: 'true, false or two numbers over 0, the lesser first',
    accepts: (value) =>
      Array.isArray(value)
        ? value.length === 2 && value.every(number(Number.MIN_VALUE, Number.MAX_VALUE).accepts) && value[0] <= value[1]
        : FLAG.accepts(value),
  },
  timing: FLAG,
  targetMs: {
    expected: 'a number over 0, or null',
    accepts: (value) => value === null || (typeof value === 'number' && value > 0),
  },
  seed: integer(0, 2 ** 32 - 1),
  antialias: oneOf(true, false, 'fxaa'),
  intensity: number(0, 100),
  occludeAmbient: FLAG,
  shadowMaps: FLAG,
  season: number(0, 4),
  maxPixels: integer(1, 4096 * 2160),
  diffuseStride: integer(1, 4),
  diffuseBudget: number(0, Infinity),
  diffuseRayLength: number(0.1, Infinity),
  occlusion: SHARE,
  historyFrames: integer(1, 1024),
  filterLevels: integer(0, 6),
  fireflyLimit: number(1, 1e6),
  keyLights: integer(0, 2),
  lightLookup: oneOf('auto', 'grid', 'tree', 'loop'),
  probeBudget: integer(16, MAX_PROBE_JOBS),
  probeRays: oneOf(64, 256),
  probeDensity: number(1, 100),
  probeVisibility: oneOf('traced', 'moments'),
  probeOcclusion: SHARE,
  reflectionBudget: number(0.04, 1),
  reflectionBounces: integer(1, 4),
  reflectionMaxRoughness: number(0, 2),
  reflectionRayLength: number(0.1, Infinity),
  reflectionTailCut: number(0, 0.5),
  reflectionCompression: number(1 / 16, 1),
  traceGlass: FLAG,
  variableRate: FLAG,
  screenTrace: oneOf('auto', true, false),
  sunMap: oneOf('auto', true, false),
  alphaMethod: oneOf('auto', 'exact', 'shrunk', 'dithered'),
  alphaTests: number(0, Infinity),
  atlasMegabytes: number(1, 2048),
  instanceBudget: integer(1, MAX_INSTANCES),
  traceRadius: number(0, Infinity),
};

/** `chosen` over its preset. An option that is `undefined` counts as not given. Throws on one that is wrong. */
export function resolveSettings(chosen: Partial<Settings>): Settings {
  check(chosen, RULES, {
    unknown: (name) => `There is no option "${name}"`,
    subject: (name) => `The option "${name}"`,
  });
  return { ...BALANCED, ...PRESETS[chosen.quality ?? 'balanced'], ...givenIn(chosen) };
}
