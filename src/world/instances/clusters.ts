import type { Instance } from './instance.js';

/** Copies of one instance that stand together. Over the budget they are all traced, or one impostor is in their place. */
export class Cluster {
  /** The centre and the radius of a sphere that holds the copies' centres. */
  readonly sphere = new Float64Array(4);
  /** The mean radius of the copies. */
  copyRadius = 0;
  /** Unknown until it is first judged. */
  isShown: boolean | undefined;
  /** Whether it is within `traceRadius`, past which it needs no impostor either. */
  isInReach = true;
  /** Whether a copy has been edited since its impostor was begun. */
  isStale = false;

  constructor(readonly copies: Int32Array) {}
}

/** All the clusters of an instance. */
export interface Clustering {
  clusters: Cluster[];
  /** For each copy, the index of its cluster. */
  indices: Int32Array;
}

/** Fewer copies than this are not worth an impostor, which costs as much memory as a few hundred instances. */
export const MIN_CLUSTERED_COPIES = 16;

/** Impostors are baked from triangles that stand still. */
export function canCluster({ slots, geometry }: Instance): boolean {
  return slots.length >= MIN_CLUSTERED_COPIES && !geometry!.isDeformable && geometry!.partTriangleCounts.some(Boolean);
}

export function markStale({ clusters, indices }: Clustering, copy: number): void {
  if (copy < indices.length) clusters[indices[copy]].isStale = true;
}
