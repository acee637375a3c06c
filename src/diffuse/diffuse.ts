import type { Graph } from '../gpu/graph.js';
import { openBatch, type Queues, type SceneBindings } from '../rays/queues.js';
import { traceRadiance, type RadianceSettings, type VolumeBindings } from '../rays/radiance.js';
import { denoise, type DenoiseSettings, type Signal } from '../screen/denoise.js';
import type { Grid } from '../screen/screen.js';
import { Diffuse, gatherDiffuse, makeDiffuseRays } from './gather.gen.js';

export interface DiffuseSettings extends Omit<RadianceSettings, 'hasShortRays'> {
  diffuseRayLength: number;
}

export interface DiffuseLight {
  rayResults: GPUTexture;
  raw: Required<Signal>;
  filtered: Required<Signal>;
}

/** Bounce light, sky light and the light of emitters, for each cell of `grid`. */
export function diffuseLight(
  graph: Graph,
  shared: SceneBindings & Queues,
  volume: VolumeBindings,
  grid: Grid,
  settings: DiffuseSettings,
  filter: DenoiseSettings,
): DiffuseLight {
  const { size, constants } = grid;
  const hasShortRays = Number.isFinite(settings.diffuseRayLength);
  const batch = openBatch(graph, 'diffuse', size[0] * size[1], shared);
  const rayResults = graph.texture('diffuse rays', 'rg32uint', size);
  const raw = {
    signal: graph.texture('diffuse raw', 'rgba16float', size),
    direction: graph.texture('diffuse raw direction', 'rgba16float', size),
  };
  const bindings = {
    ...batch.bindings,
    ...volume,
    diffuse: graph.uniform('diffuse', Diffuse, { rayLength: hasShortRays ? settings.diffuseRayLength : 0 }),
    rayResults,
    rawSignalOut: raw.signal,
    rawDirectionOut: raw.direction,
  };
  graph.pass('diffuse rays', makeDiffuseRays, size, bindings, constants);
  traceRadiance(graph, batch, volume, rayResults, { ...settings, hasShortRays });
  graph.pass('diffuse gather', gatherDiffuse, size, bindings, constants);
  return { rayResults, raw, filtered: denoise(graph, 'diffuse', shared, grid, raw, filter) };
}
