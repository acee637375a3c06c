import type { Rgb, SourceTexture } from '../../materials/description.js';
import type { Vector } from '../description.js';

export interface LightDescription {
  kind: 'directional' | 'point' | 'spot' | 'rect';
  /** Lux, candela or nits, as the kind has it. */
  color: Rgb;
  position: Vector;
  /** The way that the light travels; unit length. */
  direction: Vector;
  /** Where it fades out; 0 for never. */
  range: number;
  decay: number;
  cosOuter: number;
  cosInner: number;
  /** Half of each side of a rectangle. */
  halfWidth: Vector;
  halfHeight: Vector;
  /** What softens its shadows: its radius, or for a directional light the tangent of its angular radius. */
  radius: number;
  shadowed: boolean;
  beam?: BeamDescription;
  /** The host shades it in one loop with others, so it cannot be a key light. */
  pooled?: boolean;
  /** A sun's own shadow map holds all casters for this far toward it from a point: dot(plane, (point, 1)). */
  mappedReach?: readonly [x: number, y: number, z: number, w: number];
}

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
