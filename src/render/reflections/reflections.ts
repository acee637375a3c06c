import type { Graph } from '../../gpu/graph.js';
import type { Size } from '../../gpu/resources.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { ParticleView } from '../particles/view.js';
import type { RayBatch, VolumeBindings } from '../rays/queues.js';
import type { DenoiseSettings } from '../screen/denoise.js';
import type { Layer } from '../screen/layer.js';
import { tilesOf } from '../screen/screen.js';
import { TILE } from '../screen/tiles.gen.js';
import { addHighlights } from './highlights.gen.js';
import { Reflections } from './lobe.gen.js';
import { makeReflectionRays, surveyTiles } from './rays.gen.js';
import { accumulateReflections } from './temporal.gen.js';
import { ReflectiveTile } from './tiles.gen.js';

export interface ReflectionSettings {
  reflectionMaxRoughness: number;
  reflectionRayLength: number;
  reflectionTailCut: number;
  reflectionCompression: number;
  variableRate: boolean;
}

/** The rays of a layer's pixels, the texture that links each pixel to its own, and each tile's rate. */
export interface ReflectionRays {
  batch: RayBatch;
  bindings: { reflections: GPUBuffer; rayLinks: PassTexture; tileLevels: PassTexture; reflectiveTiles: GPUBuffer };
}

export type ReflectionLight = RayBatch['bindings'] & ReflectionRays['bindings'] & { reflectionHistory: GPUTexture };

/** Tiles round their rates at random, so they aim this far under the budget, which the queue then enforces. */
const BUDGET_AIM = 0.97;
/** A lobe is narrower than a hemisphere, so fewer of its outliers are light that belongs there. */
const FIREFLY_LIMIT_SHARE = 0.05;

/** The longest history while particles move. Longer is calmer, and trails them within what clipping allows. */
const MOVING_PARTICLE_FRAMES = 24;

/** The threads of a pass that has `side` x `side` of them for each tile of a picture. */
function threadsOver(size: Size, side: number): Size {
  const [columns, rows] = tilesOf(size, TILE);
  return [columns * side, rows * side];
}

export function castReflectionRays(
  graph: Graph,
  { scene, tiles: active, pixels: { size }, reflectionRays }: Layer,
  batch: RayBatch,
  volume: VolumeBindings,
  particles: ParticleView,
  settings: ReflectionSettings,
  filter: DenoiseSettings,
): ReflectionRays {
  const tiles = tilesOf(size, TILE);
  const made = {
    // Tiles that do not reflect are not written, and must stay zero.
    rayLinks: graph.texture('reflection links', 'r32uint', size),
    tileLevels: graph.scratch('reflection tiles', 'r32uint', tiles),
    reflectiveTiles: graph.buffer('reflective tiles', ReflectiveTile.bytes * tiles[0] * tiles[1]),
    reflections: graph.uniform('reflections', Reflections, {
      rayBudget: reflectionRays * (reflectionRays < size[0] * size[1] ? BUDGET_AIM : 1),
      tailCut: settings.reflectionTailCut,
      maxRoughness: settings.reflectionMaxRoughness,
      roughRayLength: settings.reflectionRayLength < Infinity ? settings.reflectionRayLength : 0,
      maxFrames: Math.min(filter.maxFrames, MOVING_PARTICLE_FRAMES + particles.stillFrames),
      fireflyLimit: filter.fireflyLimit * FIREFLY_LIMIT_SHARE,
      compression: settings.reflectionCompression,
      variableRate: Number(settings.variableRate),
      stillParticleFrames: Math.min(particles.stillFrames, 2 ** 32 - 1),
    }),
  };
  const bindings = {
    ...scene,
    ...batch.bindings,
    ...volume,
    reflections: made.reflections,
    demands: graph.zeroedBuffer('reflection demands', 8),
    reflectiveTiles: made.reflectiveTiles,
    reflectiveTilesOut: made.reflectiveTiles,
    pastActiveTiles: active.previous,
    activeTilesOut: active.current,
    tileLevelsOut: made.tileLevels,
    rayLinksOut: made.rayLinks,
  };
  graph.pass('reflection rates', surveyTiles, threadsOver(size, TILE / 2), bindings);
  graph.pass('reflection rays', makeReflectionRays, threadsOver(size, TILE / 2), bindings);
  return { batch, bindings: made };
}

/** Adds the light samples and the particles to the rays' results, and those to the reflections' history. */
export function filterReflections(
  graph: Graph,
  { scene, pixels, light }: Layer,
  { batch, bindings }: ReflectionRays,
  particles: ParticleView,
  samplesLights: boolean,
): ReflectionLight {
  if (samplesLights) {
    const highlighted = { ...scene, ...batch.bindings, pastLight: light.previous };
    graph.whenCompiled(() => graph.pass('reflection highlights', addHighlights, batch.capacity, highlighted));
  }
  graph.whenCompiled(() => particles.blend(graph, batch, scene));
  const history = graph.history('reflections', 'rg32uint', pixels.size);
  const rays = { ...batch.bindings, ...bindings };
  graph.pass(
    'reflection filter',
    accumulateReflections,
    threadsOver(pixels.size, TILE),
    { ...scene, ...pixels.bindings, ...rays, pastReflections: history.previous, reflectionsOut: history.current },
    pixels.constants,
  );
  return { ...rays, reflectionHistory: history.current };
}
