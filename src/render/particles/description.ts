import type { Material } from '../../world/materials/material-table.js';

/** Where each of a particle's values starts. */
export const FIELD = {
  /** In absolute coordinates. */
  position: 0,
  /** Two whole edges of its quad: in the world, or for one that faces the viewer in the picture's plane, with no z. */
  right: 3,
  up: 6,
  /** From the position to the quad's middle, in the picture's plane. */
  offset: 9,
  /** At the quad's middle. */
  uv: 11,
  /** Linear colour, then opacity. */
  color: 13,
  /** Counts through the set, and stays with the particle from frame to frame. */
  serial: 17,
} as const;

export const PARTICLE_VALUES = 18;

/** Bounds the time for a rebuild, which takes the main thread. A set that does not fit is left out. */
export const MAX_PARTICLES = 65536;

/** Unlit quads that share a look. They show in reflections, and neither block nor give light. */
export interface ParticleSet {
  values: Float64Array;
  facesViewer: boolean;
  /** Its colour and alpha maps, colour, opacity, `alphaCutoff` and `blended` count. */
  material: Material;
  additive: boolean;
  fogged: boolean;
  /** How UVs change along `right`, and along `up`. */
  uv_from_quad: readonly number[];
}

export interface ParticleScene {
  sets: readonly ParticleSet[];
  /** Which axis is up. */
  verticalAxis: 0 | 1 | 2;
}
