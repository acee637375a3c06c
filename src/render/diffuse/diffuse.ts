import type { Graph, History } from '../../gpu/graph.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { RayBatch, VolumeBindings } from '../rays/queues.js';
import { denoise, statisticsOf, type DenoiseSettings, type Signal } from '../screen/denoise.js';
import type { Layer } from '../screen/layer.js';
import type { Grid } from '../screen/screen.js';
import { gatherDiffuse } from './gather.gen.js';
import { Diffuse, makeDiffuseRays } from './rays.gen.js';

/** The rays of a layer's cells, and the texture that links each cell to its own. */
export type DiffuseRays = RayBatch['bindings'] & { rayLinks: PassTexture };

export interface DiffuseLight {
  rays: DiffuseRays;
  raw: Required<Signal>;
  filtered: Required<Signal>;
}

/** The paths that go on in the next frame. */
const pathsOf = (graph: Graph, { size }: Grid): History => graph.historyInPlace('diffuse paths', 'rgba32uint', size);

export function castDiffuseRays(
  graph: Graph,
  { scene, cells }: Layer,
  batch: RayBatch,
  volume: VolumeBindings,
  { diffuseRayLength }: { diffuseRayLength: number },
  resumesPaths: boolean,
): DiffuseRays {
  const rayLinks = graph.scratch('diffuse links', 'rg32uint', cells.size);
  graph.pass('diffuse rays', makeDiffuseRays, cells.size, {
    ...scene,
    ...cells.bindings,
    ...batch.bindings,
    ...volume,
    diffuse: graph.uniform('diffuse', Diffuse, {
      rayLength: diffuseRayLength < Infinity ? diffuseRayLength : 0,
      resumesPaths: Number(resumesPaths),
    }),
    pastPaths: pathsOf(graph, cells).previous,
    pastDiffuseStatistics: statisticsOf(graph, 'diffuse', cells).previous,
    diffuseLinksOut: rayLinks,
    guideOut: cells.bindings.guide,
  });
  return { ...batch.bindings, rayLinks };
}

/** Bounce light, sky light and the light of emitters, for each cell of the layer. */
export function filterDiffuse(
  graph: Graph,
  { scene, cells, light, index }: Layer,
  rays: DiffuseRays,
  filter: DenoiseSettings,
): DiffuseLight {
  const raw = {
    signal: graph.scratch('diffuse raw', 'rgba16float', cells.size),
    direction: graph.scratch('diffuse raw direction', 'rgba16float', cells.size),
  };
  const bindings = {
    ...scene,
    ...cells.bindings,
    ...rays,
    pastLight: light.previous,
    pathsOut: pathsOf(graph, cells).current,
    rawSignalOut: raw.signal,
    rawDirectionOut: raw.direction,
  };
  graph.pass('diffuse gather', gatherDiffuse, cells.size, bindings);
  // The see-through layer's cells are twice as far apart, so one level fewer reaches as far.
  const levels = Math.max(Math.min(filter.levels, 1), filter.levels - index);
  return { rays, raw, filtered: denoise(graph, 'diffuse', scene, cells, raw, { ...filter, levels }) };
}
