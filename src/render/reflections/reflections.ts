import type { Graph } from '../../gpu/graph.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { Size } from '../../gpu/resources.js';
import { blendParticles, type ParticleView } from '../particles/particles.js';
import { openBatch } from '../rays/queues.js';
import { traceRadiance, type Tracing } from '../rays/radiance.js';
import type { DenoiseSettings } from '../screen/denoise.js';
import type { Grid } from '../screen/screen.js';
import { RATE_TILE, Reflections } from './lobe.gen.js';
import { makeReflectionRays, surveyTiles } from './rays.gen.js';
import { accumulateReflections } from './temporal.gen.js';

export interface ReflectionSettings {
  reflectionBounces: number;
  rayBinning: boolean;
  /** Rays a frame for each pixel of the screen. */
  reflectionBudget: number;
  reflectionMaxRoughness: number;
  reflectionRayLength: number;
  reflectionTailCut: number;
  reflectionCompression: number;
  variableRate: boolean;
  particles: ParticleView;
}

export interface ReflectionLight {
  reflections: GPUBuffer;
  reflectionHistory: GPUTexture;
  reflectionRays: PassTexture;
  rayResults: PassTexture;
  tileLevels: GPUTexture;
}

/** Tiles round their rates at random, so they aim this far under the budget, which the queue then enforces. */
const BUDGET_AIM = 0.97;
/** A lobe is narrower than a hemisphere, so fewer of its outliers are light that belongs there. */
const FIREFLY_LIMIT_SHARE = 0.05;

/** The longest history while particles move. Longer is calmer, and trails them within what clipping allows. */
const MOVING_PARTICLE_FRAMES = 24;

export function reflectionRayCapacity(
  [width, height]: Size,
  { reflectionBudget }: Pick<ReflectionSettings, 'reflectionBudget'>,
): number {
  return Math.ceil(width * height * reflectionBudget);
}

export function reflectionLight(
  graph: Graph,
  tracing: Tracing,
  pixels: Grid,
  settings: ReflectionSettings,
  filter: DenoiseSettings,
): ReflectionLight {
  const { shared, volume } = tracing;
  const { size } = pixels;
  const { particles } = settings;
  const tiles: Size = [Math.ceil(size[0] / RATE_TILE), Math.ceil(size[1] / RATE_TILE)];
  const hasShortRays = Number.isFinite(settings.reflectionRayLength);
  const batch = openBatch(graph, 'reflection', reflectionRayCapacity(size, settings), shared);
  const history = graph.history('reflections', 'rg32uint', size);
  const light = {
    reflectionHistory: history.current,
    reflectionRays: graph.scratch('reflection rays', 'rgba8unorm', size),
    rayResults: graph.scratch('reflection results', 'rg32uint', size),
    tileLevels: graph.texture('reflection tiles', 'r32uint', tiles),
    reflections: graph.uniform('reflections', Reflections, {
      rayBudget: batch.capacity * (settings.reflectionBudget < 1 ? BUDGET_AIM : 1),
      tailCut: settings.reflectionTailCut,
      maxRoughness: settings.reflectionMaxRoughness,
      roughRayLength: hasShortRays ? settings.reflectionRayLength : 0,
      maxFrames: Math.min(filter.maxFrames, MOVING_PARTICLE_FRAMES + particles.stillFrames),
      fireflyLimit: filter.fireflyLimit * FIREFLY_LIMIT_SHARE,
      compression: settings.reflectionCompression,
      variableRate: Number(settings.variableRate),
      stillParticleFrames: Math.min(particles.stillFrames, 2 ** 32 - 1),
    }),
  };
  const bindings = {
    ...batch.bindings,
    ...volume,
    ...pixels.bindings,
    ...light,
    demands: graph.zeroedBuffer('reflection demands', 4 * (2 + tiles[0] * tiles[1])),
    tileLevelsOut: light.tileLevels,
    reflectionRaysOut: light.reflectionRays,
    pastReflections: history.previous,
    reflectionsOut: history.current,
  };
  graph.pass('reflection rates', surveyTiles, [(tiles[0] * RATE_TILE) / 2, (tiles[1] * RATE_TILE) / 2], bindings);
  graph.pass('reflection rays', makeReflectionRays, size, bindings);
  traceRadiance(graph, batch, tracing, light.rayResults, {
    hasShortRays,
    binned: settings.rayBinning,
    bounces: settings.reflectionBounces,
  });
  const rayResults = particles.bindings
    ? blendParticles(graph, { ...bindings, ...particles.bindings })
    : light.rayResults;
  graph.pass('reflection filter', accumulateReflections, size, { ...bindings, rayResults }, pixels.constants);
  return { ...light, rayResults };
}
