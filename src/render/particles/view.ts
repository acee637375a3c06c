import type { Graph } from '../../gpu/graph.js';
import type { RayBatch, SceneBindings } from '../rays/queues.js';

/** What a frame needs of the particles. */
export interface ParticleView {
  /** Updates since the last that changed what rays see. */
  readonly stillFrames: number;
  /** Blends the particles that lie before the hits of a batch of reflection rays over the rays' results. */
  blend(graph: Graph, batch: RayBatch, scene: SceneBindings): void;
}

export const NO_PARTICLES: ParticleView = { stillFrames: Infinity, blend: () => {} };
