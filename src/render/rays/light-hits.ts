import type { Demand } from '../../gpu/demand.js';
import type { Graph } from '../../gpu/graph.js';
import type { KeyShadowJobs } from '../shadows/shadows.js';
import { dropUnlitHits } from './drop-hits.gen.js';
import { finishPaths } from './follow-paths.gen.js';
import { shadeHits, sumShadowRays } from './light-hits.gen.js';
import { HitLighting } from './light_slot.gen.js';
import type { RayWave, SceneBindings, VolumeBindings } from './queues.js';
import type { OnScreenBindings } from './screen-trace.js';
import { MAX_SHADOW_RAYS_PER_SLOT, shadowQueueSize } from './shadow-queue.js';
import { ShadowRay } from './shadow_queue.gen.js';
import type { SunMapBindings } from './sun-map.js';
import { traceShadowRays } from './trace-rays.gen.js';
import { NO_TILES, traceJobs } from './trace-rays.js';

export interface HitLightSettings {
  reflectionBounces: number;
  diffuseRayLength: number;
  reflectionRayLength: number;
}

export type HitLightBindings = SceneBindings &
  VolumeBindings &
  OnScreenBindings &
  Record<'pastLight' | 'pastGlassLight' | 'pastOpaqueGuide', GPUTexture>;

/** Leaves the radiance and the length of each pixel's ray in its slot. The first wave also finishes the key shadows. */
export function lightHits(
  graph: Graph,
  waves: RayWave[],
  keys: KeyShadowJobs,
  shadowDemand: Demand,
  scene: HitLightBindings,
  sunMap: SunMapBindings,
  settings: HitLightSettings,
): void {
  const slotCounts = waves.map(({ capacities }) => capacities.reflection + capacities.diffuse);
  const room = shadowQueueSize(shadowDemand, Math.max(...slotCounts));
  const shared = {
    ...scene,
    ...sunMap,
    shadowRays: graph.buffer('shadow rays', room * ShadowRay.bytes),
    hitLighting: graph.uniform('hit lighting', HitLighting, { ...settings, shadowCapacity: room }),
  };
  for (const [i, { capacities, bindings: queues }] of waves.entries()) {
    const slots = slotCounts[i];
    if (slots === 0) continue;
    const bindings = { ...shared, ...queues, finalCursors: queues.cursors };
    const { threads, ...jobs } = traceJobs(graph, `shadow jobs ${i}`, room, i === 0 ? keys.pixelTiles : NO_TILES);
    graph.pass('hits shade', shadeHits, slots, bindings);
    graph.pass('shadow rays', traceShadowRays, threads, { ...bindings, ...keys.bindings, ...jobs });
    graph.pass('hits sum', sumShadowRays, slots, bindings);
    const bounces = (settings.reflectionBounces > 1 || graph.sceneConstants.HAS_SOLIDS) && capacities.reflection > 0;
    const isFinished =
      (!bounces && room >= MAX_SHADOW_RAYS_PER_SLOT * slots) ||
      graph.whenCompiled(() => (graph.pass('hits finish', finishPaths, slots, bindings), true));
    graph.pass('hits finish', dropUnlitHits, isFinished ? 0 : slots, bindings);
  }
}
