import type { Graph } from '../gpu/graph.js';
import { lightGlossyHits, lightMatteHits } from './light-hits.gen.js';
import { lightMisses } from './light-misses.gen.js';
import { closeBatch, traceInWorld, type RayBatch } from './queues.js';

export type VolumeBindings = Record<'probes' | 'probeGrid' | 'indoorVolumes', GPUBuffer>;

export interface RadianceSettings {
  hasShortRays: boolean;
  reflectionBounces: number;
}

/** Takes a batch of pixels' rays through every stage, and leaves each one's radiance and length in `results`. */
export function traceRadiance(
  graph: Graph,
  batch: RayBatch,
  volume: VolumeBindings,
  results: GPUTexture,
  settings: RadianceSettings,
): void {
  const { name, capacity } = batch;
  const bindings = { ...batch.bindings, ...volume, rayResultsOut: results };
  traceInWorld(graph, batch);
  if (name === 'reflection') {
    graph.pass(`${name} hits`, lightGlossyHits, capacity, bindings, { REFLECTION_BOUNCES: settings.reflectionBounces });
  } else graph.pass(`${name} hits`, lightMatteHits, capacity, bindings);
  graph.pass(`${name} misses`, lightMisses, capacity, bindings, { HAS_SHORT_RAYS: settings.hasShortRays });
  closeBatch(graph, batch);
}
