import type { Graph, History } from '../../gpu/graph.js';
import type { Size } from '../../gpu/resources.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { RayBatch, VolumeBindings } from '../rays/queues.js';
import { FIRST_LOOK_BUDGETS } from '../screen/cuts.js';
import { denoise, historiesOf, type DenoiseSettings, type Signal } from '../screen/denoise.js';
import type { Layer } from '../screen/layer.js';
import { tilesOf, type Grid } from '../screen/screen.js';
import { gatherDiffuse } from './gather.gen.js';
import { RAYS_PER_ROW } from './links.gen.js';
import { NOISE_TILE, surveyNoise } from './noise.gen.js';
import { DiffuseRates, SURVEYED_CELLS, surveyDiffuseRates } from './rate.gen.js';
import { Diffuse, makeDiffuseRays } from './rays.gen.js';
import { accumulateDiffuse } from './temporal.gen.js';

/** The rays of a layer's cells, the texture that links each cell to its own, and what is kept of each ray. */
export interface DiffuseRays {
  batch: RayBatch;
  bindings: RayBatch['bindings'] & Record<'diffuseLinks' | 'diffuseWeights' | 'pathsOut', PassTexture>;
}

export interface DiffuseLight {
  rays: DiffuseRays['bindings'];
  filtered: Signal;
}

export interface DiffuseFrame {
  /** In probe spacings. */
  rayLength: number;
  /** Whether the last frame's positions still hold. */
  resumesPaths: boolean;
}

/** The rays that a cell can have on average, whatever the budget. */
const MIN_RAYS_PER_CELL = 0.4;
const MAX_RAYS_PER_CELL = 2;
/** The rates rest on an estimate, so they aim to fill only this share of the rays' slots. */
const FULL_AIM = 0.95;
/** They aim for this share while the layer saves time. */
const TIME_SAVING_AIM = 0.47;
/** Such a layer filters along creases only the cells with fewer samples than this, which would be speckled. */
const SPECKLED_SAMPLES = 12;

const tileNoiseOf = (graph: Graph, { size }: Grid): History =>
  graph.history('diffuse noise', 'r32float', tilesOf(size, NOISE_TILE));

/** The most diffuse rays in a frame. */
export function diffuseCapacity([columns, rows]: Size, budget: number, isFirstLook: boolean): number {
  const cells = columns * rows;
  const usual = Math.min(Math.max(budget, MIN_RAYS_PER_CELL * cells), MAX_RAYS_PER_CELL * cells);
  return Math.ceil(isFirstLook ? FIRST_LOOK_BUDGETS * usual : usual);
}

export function castDiffuseRays(
  graph: Graph,
  { scene, cells, light, savesTime }: Layer,
  batch: RayBatch,
  volume: VolumeBindings,
  { rayLength, resumesPaths }: DiffuseFrame,
): DiffuseRays {
  const raysSize: Size = [Math.min(batch.capacity, RAYS_PER_ROW), Math.ceil(batch.capacity / RAYS_PER_ROW)];
  const links = graph.history('diffuse links', 'r32uint', cells.size);
  const paths = graph.historyInPlace('diffuse paths', 'rgba32uint', raysSize);
  const diffuseWeights = graph.scratch('diffuse weights', 'r32uint', raysSize);
  const cellCount = cells.size[0] * cells.size[1];
  const diffuseDemand = graph.zeroedBuffer('diffuse demand', 16);
  const { signal, statistics } = historiesOf(graph, 'diffuse', cells);
  const bindings = {
    ...scene,
    ...cells.bindings,
    ...batch.bindings,
    ...volume,
    diffuse: graph.uniform('diffuse', Diffuse, { rayLength: rayLength < Infinity ? rayLength : 0 }),
    diffuseRates: graph.uniform('diffuse rates', DiffuseRates, {
      budget: ((savesTime ? TIME_SAVING_AIM : FULL_AIM) * batch.capacity) / cellCount,
      resumesPaths: Number(resumesPaths),
    }),
    diffuseDemand,
    diffuseDemandOut: diffuseDemand,
    pastPaths: paths.previous,
    pastTileNoise: tileNoiseOf(graph, cells).previous,
    pastDiffuseLinks: links.previous,
    pastDiffuseStatistics: statistics.previous,
    pastDiffuseSignal: signal.previous,
    pastLight: light.previous,
    diffuseLinksOut: links.current,
    diffuseWeightsOut: diffuseWeights,
    guideOut: cells.bindings.guide,
  };
  graph.pass('diffuse rays', surveyDiffuseRates, SURVEYED_CELLS, bindings);
  graph.pass('diffuse rays', makeDiffuseRays, cells.size, bindings);
  return {
    batch,
    bindings: { ...batch.bindings, diffuseLinks: links.current, diffuseWeights, pathsOut: paths.current },
  };
}

/** Bounce light, sky light and the light of emitters, for each cell of the layer. */
export function filterDiffuse(
  graph: Graph,
  { scene, cells, light, index, savesTime }: Layer,
  { batch, bindings }: DiffuseRays,
  filter: DenoiseSettings,
): DiffuseLight {
  const gathered = { ...scene, ...cells.bindings, ...bindings, pastLight: light.previous };
  graph.pass('diffuse gather', gatherDiffuse, batch.capacity, gathered);
  // The see-through layer's cells are twice as far apart, so one level fewer reaches as far.
  const levels = Math.max(Math.min(filter.levels, 1), filter.levels - index);
  const source = { kernel: accumulateDiffuse, bindings, isLight: true };
  const creaseSamples = savesTime ? SPECKLED_SAMPLES : undefined;
  const filtered = denoise(graph, 'diffuse', scene, cells, source, { ...filter, levels, creaseSamples });
  graph.pass('diffuse spatial', surveyNoise, tilesOf(cells.size, NOISE_TILE), {
    ...scene,
    ...cells.bindings,
    filteredSignal: filtered.signal,
    filteredDirection: filtered.direction,
    historyStatistics: historiesOf(graph, 'diffuse', cells).statistics.current,
    tileNoiseOut: tileNoiseOf(graph, cells).current,
  });
  return { rays: bindings, filtered };
}
