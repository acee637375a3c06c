import { Color, Vector3, type Material, type Vector3Like } from 'three/webgpu';
import type { Answer, MaterialHandle, Query } from '../engine/index.js';

/** A ray in world space. A `THREE.Ray` is one. */
export interface RayQuery {
  origin: Vector3Like;
  /** It may have any length but zero. */
  direction: Vector3Like;
  /** Where the ray ends. By default it does not. */
  far?: number;
}

/** What one ray found. */
export interface RayResult {
  /** The nearest surface, glass included. `normal` is that of the triangle, on the ray's side. */
  hit: { distance: number; point: Vector3; normal: Vector3; material: Material } | null;
  /** The share of light that passes along the whole ray: white if nothing is in the way, black behind a wall. */
  transmittance: Color;
}

/** Throws on a ray that is wrong. */
export function describeRay({ origin, direction, far = Infinity }: RayQuery, index: number): Query {
  const length = Math.hypot(direction?.x, direction?.y, direction?.z);
  const problem =
    (![origin?.x, origin?.y, origin?.z].every(Number.isFinite) && 'an origin with a finite x, y and z') ||
    (!(length > 0 && length < Infinity) && 'a finite direction that is not zero') ||
    (!(typeof far === 'number' && far >= 0) && 'a far from 0 up');
  if (problem) throw new RangeError(`Ray ${index} needs ${problem}`);
  return {
    origin: [origin.x, origin.y, origin.z],
    direction: [direction.x / length, direction.y / length, direction.z / length],
    far,
  };
}

export function resultOf(
  { origin, direction }: Query,
  { hit, transmittance }: Answer,
  materialOf: (handle: MaterialHandle) => Material,
): RayResult {
  return {
    hit: hit
      ? {
          distance: hit.distance,
          point: new Vector3(...direction).multiplyScalar(hit.distance).add(new Vector3(...origin)),
          normal: new Vector3(...hit.normal),
          material: materialOf(hit.material),
        }
      : null,
    transmittance: new Color().fromArray(transmittance),
  };
}
