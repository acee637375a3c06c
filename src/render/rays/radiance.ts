import type { Graph } from '../../gpu/graph.js';
import type { PassTexture } from '../../gpu/scratch.js';
import type { HitShading } from '../../world/material-table.js';
import { binRays } from './binning.js';
import { traceAndShade } from './hit-shading.js';
import { lightGlossyHits, lightMatteHits } from './light-hits.gen.js';
import { lightMisses } from './light-misses.gen.js';
import { closeBatch, traceInWorld, type RayBatch, type SharedBindings } from './queues.js';
import { traceScreen, type ScreenTrace } from './screen-trace.js';
import type { SunMapState } from './sun-map.js';

export type VolumeBindings = Record<'probes' | 'probeGrid', GPUBuffer>;

/** What the rays of a frame's pixels are traced and lit with. */
export interface Tracing {
  shared: SharedBindings;
  volume: VolumeBindings;
  sunMap: SunMapState;
  screen: ScreenTrace | undefined;
  shading: HitShading;
  /** The layer's light in the last frame. */
  past: { pastLight: GPUTexture; pastLightScale: GPUBuffer };
}

export interface RadianceSettings {
  hasShortRays: boolean;
  binned: boolean;
  /** For reflections; diffuse rays get their further bounces from the probes. */
  bounces?: number;
}

/** Takes a batch of pixels' rays through every stage, and leaves each one's radiance and length in `results`. */
export function traceRadiance(
  graph: Graph,
  batch: RayBatch,
  { volume, sunMap, screen, shading, past }: Tracing,
  results: PassTexture,
  { hasShortRays, binned, bounces }: RadianceSettings,
): void {
  const { name, capacity } = batch;
  const bindings = { ...batch.bindings, ...volume, ...sunMap.bindings, ...past, rayResultsOut: results };
  const order = binned ? binRays(graph, batch) : undefined;
  const unsettled = screen ? traceScreen(graph, batch, screen, order) : order;
  if (bounces && shading.shaders.length > 0) traceAndShade(graph, batch, shading, unsettled);
  else traceInWorld(graph, batch, unsettled);
  if (bounces) {
    graph.pass(`${name} hits`, lightGlossyHits, capacity, bindings, {
      ...sunMap.constants,
      REFLECTION_BOUNCES: bounces,
    });
  } else graph.pass(`${name} hits`, lightMatteHits, capacity, bindings, sunMap.constants);
  graph.pass(`${name} misses`, lightMisses, capacity, bindings, { HAS_SHORT_RAYS: hasShortRays });
  closeBatch(graph, batch);
}
