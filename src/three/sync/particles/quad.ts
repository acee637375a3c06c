import { Vector2, Vector3, type BufferGeometry } from 'three/webgpu';
import { geometryStampOf } from '../geometry/geometry-check.js';

/** A parallelogram of two triangles: its middle and two whole edges, in space and in UVs. */
export interface Quad {
  center: Vector3;
  right: Vector3;
  up: Vector3;
  uv: Vector2;
  uv_from_quad: number[];
}

/** How far the fourth corner may be from a parallelogram's, as a share of the diagonal. */
const QUAD_TOLERANCE = 1e-3;

function findQuad({ attributes: { position, uv }, index }: BufferGeometry): Quad | undefined {
  const vertices = [0, 1, 2, 3, 4, 5].map((i) => index?.getX(i) ?? i);
  const points = vertices.map((vertex) => new Vector3().fromBufferAttribute(position, vertex));
  const unshared = (own: number[], other: number[]): number[] =>
    own.filter((i) => !other.some((j) => points[i].equals(points[j])));
  const [first, second] = [unshared([0, 1, 2], [3, 4, 5]), unshared([3, 4, 5], [0, 1, 2])];
  if (first.length !== 1 || second.length !== 1) return undefined;
  const corners = [0, 1, 2].map((step) => (first[0] + step) % 3);
  const [corner, a, b] = corners.map((i) => points[i]);
  const opposite = a.clone().add(b).sub(corner);
  if (!(opposite.distanceTo(points[second[0]]) <= QUAD_TOLERANCE * a.distanceTo(b))) return undefined;
  const [uvCorner, uvA, uvB] = corners.map((i) => new Vector2(uv?.getX(vertices[i]), uv?.getY(vertices[i])));
  return {
    center: a.clone().lerp(b, 0.5),
    right: a.clone().sub(corner),
    up: b.clone().sub(corner),
    uv: uvA.clone().lerp(uvB, 0.5),
    uv_from_quad: [...uvA.sub(uvCorner), ...uvB.sub(uvCorner)],
  };
}

const quads = new WeakMap<BufferGeometry, { stamp: number; quad?: Quad }>();

/** Returns the geometry's quad, if it is one flat quad: the same object for as long as the geometry stays the same. */
export function quadOf(geometry: BufferGeometry): Quad | undefined {
  const { position } = geometry.attributes;
  if (!position || (geometry.index ?? position).count !== 6) return undefined;
  const stamp = geometryStampOf(geometry);
  if (quads.get(geometry)?.stamp !== stamp) quads.set(geometry, { stamp, quad: findQuad(geometry) });
  return quads.get(geometry)!.quad;
}
