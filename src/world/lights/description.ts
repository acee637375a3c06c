import type { SourceTexture } from '../../materials/description.js';

type Vector = readonly [number, number, number];

/** What shapes a spot's beam beyond its cone. */
export interface BeamDescription {
  /** The picture's two axes. A point at (x, y) times its depth along them is at x and y from -1 to 1 in the picture. */
  across: Vector;
  up: Vector;
  /** A picture that tints it between two depths. */
  map?: SourceTexture;
  depths: readonly [near: number, far: number];
  /** In place of the cone: a photometric profile in red, by the angle off the axis (u) and round it (v). */
  profile?: SourceTexture;
  /** In place of the cone: it fills the picture's rectangle, and fades over this share of the way in from its edges. */
  edge?: number;
}

/** A layer of clouds, which shadows light from infinitely far. */
export interface CloudDescription {
  /** The share of light that passes, in red. It repeats. */
  map: SourceTexture;
  /** Column-major: to the map's u in x and v in z, and to the height over the layer in y. */
  clouds_from_world: ArrayLike<number>;
}
