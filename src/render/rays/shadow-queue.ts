import { Demand } from '../../gpu/demand.js';
import { SHADOW_LINK } from './shadow_queue.gen.js';

/** A sharp hit on a translucent sheet casts, from each face, a ray to each of three sources and two to probes. */
export const MAX_SHADOW_RAYS_PER_SLOT = 10;

/** Follows how many rays a queue is asked to hold. */
export const rayDemand = (): Demand => new Demand(32_768, 1.3);

/** The size changes a frame's cost and never its light: a ray that finds the queue full is traced by a slower kernel. */
export function shadowQueueSize(demand: Demand, slots: number): number {
  return demand.size(slots, Math.min(MAX_SHADOW_RAYS_PER_SLOT * slots, SHADOW_LINK));
}
