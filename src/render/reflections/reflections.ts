import type { Graph, History } from '../../gpu/graph.js';
import { readBuffer } from '../../gpu/readback.js';
import type { Size } from '../../gpu/resources.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { ParticleView } from '../particles/view.js';
import type { RayBatch, VolumeBindings } from '../rays/queues.js';
import type { DenoiseSettings } from '../screen/denoise.js';
import type { Layer } from '../screen/layer.js';
import { tilesOf } from '../screen/screen.js';
import { TILE } from '../screen/tiles.gen.js';
import { CONTACT_CELLS, shadeContacts } from './contacts.gen.js';
import { addHighlights } from './highlights.gen.js';
import { keepReflections } from './keep.gen.js';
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
  history: History;
  /** Reads how many rays the layer would take if it could, and how many tiles hold a mirror. Call it before the next frame is submitted. */
  readDemand(): Promise<{ rays: number; mirrors: number }>;
  bindings: { reflections: GPUBuffer; rayLinks: PassTexture; tileLevels: PassTexture; reflectiveTiles: GPUBuffer };
}

export type ReflectionLight = RayBatch['bindings'] & ReflectionRays['bindings'] & { reflectionHistory: GPUTexture };

/** Tiles round their rates at random, so they aim this far under the budget, which the queue then enforces. */
const BUDGET_AIM = 0.97;
/** A lobe is narrower than a hemisphere, so fewer of its outliers are light that belongs there. */
const FIREFLY_LIMIT_SHARE = 0.05;

/** The longest history while particles move. Longer is calmer, and trails them within what clipping allows. */
const MOVING_PARTICLE_FRAMES = 24;

export function castReflectionRays(
  graph: Graph,
  { scene, tiles: active, litTiles, reflectingTiles, pixels: { size }, reflectionRays, savesTime }: Layer,
  batch: RayBatch,
  volume: VolumeBindings,
  particles: ParticleView,
  settings: ReflectionSettings,
  filter: DenoiseSettings,
): ReflectionRays {
  const tiles = tilesOf(size, TILE);
  const made = {
    // Tiles that do not reflect are not written, and must stay zero.
    rayLinks: graph.texture('reflection links', 'r32uint', tilesOf(size, 2)),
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
      savesTime: Number(savesTime),
      variableRate: Number(settings.variableRate),
      stillParticleFrames: Math.min(particles.stillFrames, 2 ** 32 - 1),
    }),
  };
  const history = graph.historyInPlace('reflection history', 'rg32uint', size);
  const demands = graph.zeroedBuffer('reflection demands', 16);
  const bindings = {
    ...scene,
    ...batch.bindings,
    ...volume,
    reflections: made.reflections,
    demands,
    pastReflections: history.previous,
    reflectiveTiles: made.reflectiveTiles,
    reflectiveTilesOut: made.reflectiveTiles,
    litTilesOut: litTiles.buffer,
    reflectingTilesOut: reflectingTiles.buffer,
    pastActiveTiles: active.previous,
    activeTilesOut: active.current,
    tileLevelsOut: made.tileLevels,
    rayLinksOut: made.rayLinks,
  };
  // A thread takes 2 x 2 pixels.
  const quads: Size = [(tiles[0] * TILE) / 2, (tiles[1] * TILE) / 2];
  graph.pass('reflection rates', surveyTiles, quads, bindings);
  graph.pass('reflection rays', makeReflectionRays, quads, bindings);
  const readDemand: ReflectionRays['readDemand'] = async () => {
    const [, , rays, mirrors] = new Uint32Array(await readBuffer(graph.device, demands));
    return { rays: rays / BUDGET_AIM, mirrors };
  };
  return { batch, readDemand, history, bindings: made };
}

/** Gives the hits of the layer's sharp rays their contact shadows. */
export function shadeMirroredContacts(
  graph: Graph,
  { scene }: Layer,
  { batch }: ReflectionRays,
  seen: VolumeBindings & { pastOpaqueGuide: GPUTexture },
): void {
  const contactCells = graph.buffer('contact cells', 4 * CONTACT_CELLS);
  graph.pass('reflection contacts', shadeContacts, batch.capacity, {
    ...scene,
    ...batch.bindings,
    ...seen,
    contactCells,
  });
}

/** Adds the light samples and the particles to the rays' results, and those to the reflections' history. */
export function filterReflections(
  graph: Graph,
  { scene, pixels, light, reflectingTiles }: Layer,
  { batch, history, bindings }: ReflectionRays,
  particles: ParticleView,
  samplesLights: boolean,
): ReflectionLight {
  if (samplesLights) {
    const highlighted = { ...scene, ...batch.bindings, pastLight: light.previous };
    graph.whenCompiled(() => graph.pass('reflection highlights', addHighlights, batch.capacity, highlighted));
  }
  graph.whenCompiled(() => particles.blend(graph, batch, scene));
  const rays = { ...batch.bindings, ...bindings };
  const filtering = {
    ...scene,
    ...pixels.bindings,
    ...rays,
    tileList: reflectingTiles.buffer,
    pastReflections: history.previous,
    filteredReflections: light.current,
    filteredReflectionsOut: light.current,
    reflectionsOut: history.current,
  };
  const { threads } = reflectingTiles;
  graph.pass('reflection filter', accumulateReflections, threads, filtering, pixels.constants);
  graph.pass('reflection filter', keepReflections, threads, filtering, { IS_RECURRENT: true });
  return { ...rays, reflectionHistory: history.current };
}
