// What a material needs to know of the triangles that it is on.
import { Vector2, Vector3, type BufferGeometry } from 'three/webgpu';
import { getOrCreate } from '../../util/maps.js';
import { shellOf } from '../sync/sky/shell.js';
import { triangleTotalOf } from './uv-sets.js';

/** The faces of a closed mesh cancel each other. A flat one's have a sum of 1 times its area, and a hemisphere's 0.5. */
const MIN_SHEET_FLATNESS = 0.4;
/** This many triangles vote on which way the bitangents point. */
const VOTING_TRIANGLES = 16;

const bitangentSigns = new WeakMap<BufferGeometry, number>();

const cornersOf = ({ index }: BufferGeometry, triangle: number): number[] =>
  [0, 1, 2].map((corner) => index?.getX(3 * triangle + corner) ?? 3 * triangle + corner);

/** Whether it encloses nothing, as a pane or the surface of a lake made of one layer of triangles. */
export const isOpenSheet = (geometry: BufferGeometry): boolean => shellOf(geometry).openness > MIN_SHEET_FLATNESS;

/** Rays take the bitangent to point where v grows. This is -1 if the geometry's own point the other way, as glTF's do. */
export function bitangentSignOf(geometry: BufferGeometry): number {
  const { position, normal, tangent, uv } = geometry.attributes;
  if (!tangent || !normal || !uv) return 1;
  return getOrCreate(bitangentSigns, geometry, () => {
    let votes = 0;
    for (let i = 0; i < VOTING_TRIANGLES; i++) {
      const corners = cornersOf(geometry, Math.floor((i / VOTING_TRIANGLES) * triangleTotalOf(geometry)));
      const [p0, p1, p2] = corners.map((vertex) => new Vector3().fromBufferAttribute(position, vertex));
      const [t0, t1, t2] = corners.map((vertex) => new Vector2(uv.getX(vertex), uv.getY(vertex)));
      const winding = t1.sub(t0).cross(t2.sub(t0));
      const alongV = p2.sub(p0).multiplyScalar(t1.x).addScaledVector(p1.sub(p0), -t2.x);
      const [n, t] = [normal, tangent].map((attribute) => new Vector3().fromBufferAttribute(attribute, corners[0]));
      votes += Math.sign(n.cross(t).dot(alongV) * tangent.getW(corners[0]) * winding) || 0;
    }
    return votes < 0 ? -1 : 1;
  });
}
