import type { Graph } from '../../gpu/graph.js';
import type { PassTexture } from '../../gpu/scratch.js';
import { openBatch } from '../rays/queues.js';
import { traceRadiance, type Tracing } from '../rays/radiance.js';
import { denoise, type DenoiseSettings, type Signal } from '../screen/denoise.js';
import { sizeOf, type Grid } from '../screen/screen.js';
import { Diffuse, gatherDiffuse, makeDiffuseRays } from './gather.gen.js';

export interface DiffuseSettings {
  diffuseRayLength: number;
  /** Whether the screen shows meshes that rays cannot meet. */
  horizonOcclusion: boolean;
}

export interface DiffuseLight {
  rayResults: PassTexture;
  raw: Required<Signal>;
  filtered: Required<Signal>;
}

/** Bounce light, sky light and the light of emitters, for each cell of `grid`. */
export function diffuseLight(
  graph: Graph,
  tracing: Tracing,
  grid: Grid,
  settings: DiffuseSettings,
  filter: DenoiseSettings,
): DiffuseLight {
  const { shared, volume } = tracing;
  const { size, constants } = grid;
  const hasShortRays = Number.isFinite(settings.diffuseRayLength);
  const batch = openBatch(graph, 'diffuse', size[0] * size[1], shared, constants.STRIDE);
  // The size of the reflections' results, so that one texture serves both.
  const rayResults = graph.scratch('diffuse rays', 'rg32uint', sizeOf(shared.gbufferGeometry));
  const raw = {
    signal: graph.scratch('diffuse raw', 'rgba16float', size),
    direction: graph.scratch('diffuse raw direction', 'rgba16float', size),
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
  traceRadiance(graph, batch, tracing, rayResults, { hasShortRays, binned: false });
  graph.pass('diffuse gather', gatherDiffuse, size, bindings, {
    ...constants,
    HAS_HORIZON_OCCLUSION: settings.horizonOcclusion,
  });
  return { rayResults, raw, filtered: denoise(graph, 'diffuse', shared, grid, raw, filter) };
}
