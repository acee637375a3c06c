import type { MaterialDescription, Rgb, SourceTexture } from '../materials/description.js';
import type { Geometry } from './geometry.js';
import type { BeamDescription, CloudDescription } from './lights/description.js';

export type Vector = readonly [number, number, number];

/** Many placements of one geometry. */
export interface Copies {
  count: number;
  /** Sixteen numbers each, column-major, applied before `world_from_object`. */
  matrices: ArrayLike<number>;
  /** Three numbers each, in place of `tint`. */
  tints?: ArrayLike<number>;
  /** The only copies that differ from the last version, where that is known and nothing else changed. */
  edited?: readonly { start: number; count: number }[];
}

export interface InstanceDescription {
  /** Raised when anything here changes. */
  version: number;
  geometry: Geometry;
  /** One for each of the geometry's parts. Instances that share the array share its records. */
  materials: readonly MaterialDescription[];
  /** Column-major. */
  world_from_object: ArrayLike<number>;
  tint: Rgb;
  castsShadows: boolean;
  /** Its traced shape may trail the drawn one, so rays that start on a character pass through it. */
  deforming?: boolean;
  copies?: Copies;
  /** Over the instance budget, it may be thinned at random. */
  scattered?: boolean;
}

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
  /** Nothing this near to it blocks it. */
  clearance: number;
  shadowed: boolean;
  beam?: BeamDescription;
  /** The host shades it in one loop with others, so it cannot be a key light. */
  pooled?: boolean;
  /** A sun's own shadow map holds all casters for this far toward it from a point: dot(plane, (point, 1)). */
  mappedReach?: readonly [x: number, y: number, z: number, w: number];
}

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
  /** The environment differs from the last frame's only as time moves it, so the picture need not settle anew. */
  drifts?: boolean;
}

export interface FogDescription {
  color: Rgb;
  /** Where linear fog starts and where it is whole; unused when `density` is over 0. */
  near: number;
  far: number;
  /** Of fog that grows with the square of the distance. */
  density: number;
}

/** A box that the user has placed for the probes. */
export interface RegionDescription {
  /** Column-major, to where it spans -1..1. */
  box_from_world: ArrayLike<number>;
  indoor: boolean;
  underground: boolean;
}

/** All that rays can meet, in absolute world coordinates. */
export interface WorldDescription {
  /** All of them, in every frame. A host with very many tells `World.instances` of its changes instead. */
  instances?: readonly InstanceDescription[];
  lights: readonly LightDescription[];
  sky: SkyDescription;
  fog?: FogDescription;
  clouds?: CloudDescription;
  regions: readonly RegionDescription[];
}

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
