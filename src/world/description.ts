// What a host says of all that surrounds its meshes, in absolute world coordinates.
import type { Rgb, SourceTexture } from '../materials/description.js';

export type Vector = readonly [number, number, number];

export interface SkyDescription {
  /** The radiance on each side of the plane across `axis`. */
  above: Rgb;
  below: Rgb;
  axis: Vector;
  /** Radiance that reaches every surface whatever stands in its way. */
  unoccluded: { above: Rgb; below: Rgb };
  /** Equirectangular: u is the angle from -X through -Z, and the top row is +Y. */
  environment?: SourceTexture;
  environmentIntensity: number;
}

export interface FogDescription {
  color: Rgb;
  /** Where linear fog starts and where it is whole; unused when `density` is over 0. */
  near: number;
  far: number;
  /** The density of fog that grows with the square of the distance. */
  density: number;
}

/** A box that the user has placed to guide the probes. */
export interface VolumeDescription {
  /** Column-major, to where the box spans -1 to 1. */
  box_from_world: ArrayLike<number>;
  indoor: boolean;
  underground: boolean;
}

const BLACK: Rgb = [0, 0, 0];

/** A sky with the same radiance all round. */
export const uniformSky = (radiance = BLACK): SkyDescription => ({
  above: radiance,
  below: radiance,
  axis: [0, 1, 0],
  unoccluded: { above: BLACK, below: BLACK },
  environmentIntensity: 1,
});

export const relativeTo = (origin: ArrayLike<number>, point: ArrayLike<number>): Vector => [
  point[0] - origin[0],
  point[1] - origin[1],
  point[2] - origin[2],
];

export const lengthOf = (v: ArrayLike<number>): number => Math.hypot(v[0], v[1], v[2]);

export const luminance = (c: ArrayLike<number>): number => 0.2126 * c[0] + 0.7152 * c[1] + 0.0722 * c[2];

export const scaled = (v: ArrayLike<number>, factor: number): Vector => [v[0] * factor, v[1] * factor, v[2] * factor];

export function transformPoint(m: ArrayLike<number>, x: number, y: number, z: number): Vector {
  return [
    m[0] * x + m[4] * y + m[8] * z + m[12],
    m[1] * x + m[5] * y + m[9] * z + m[13],
    m[2] * x + m[6] * y + m[10] * z + m[14],
  ];
}

export const cross = (a: Vector, b: Vector): Vector => [
  a[1] * b[2] - a[2] * b[1],
  a[2] * b[0] - a[0] * b[2],
  a[0] * b[1] - a[1] * b[0],
];

/** What the host fills its picture with, premultiplied. It shows through glass, and lights nothing. */
export interface Background {
  color: Rgb;
  alpha: number;
  /** It multiplies the colour. It is equirectangular, unless it `isOnScreen` and is stretched over the picture. */
  map?: GPUTexture;
  isOnScreen?: boolean;
}
