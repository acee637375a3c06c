// A triangle's UVs give it one tangent, which would show its facets in brushed metal. So such a mesh keeps its own.
import { Vector3, type BufferAttribute } from 'three/webgpu';

type Attributes = Record<'position' | 'normal' | 'uv' | 'tangent', BufferAttribute>;

const [first, edge1, edge2, alongU, face, normal, across, tangent] = Array.from({ length: 8 }, () => new Vector3());

/** For each of a triangle's `vertices`, the angle from the direction in which u grows to its tangent, toward v. */
export function tangentTurns(attributes: Attributes, vertices: readonly number[]): number[] {
  const { position, uv } = attributes;
  const [a, b, c] = vertices;
  first.fromBufferAttribute(position, a);
  edge1.fromBufferAttribute(position, b).sub(first);
  edge2.fromBufferAttribute(position, c).sub(first);
  const [[u1, v1], [u2, v2]] = [b, c].map((vertex) => [uv.getX(vertex) - uv.getX(a), uv.getY(vertex) - uv.getY(a)]);
  const winding = Math.sign(u1 * v2 - u2 * v1);
  // The direction in which u grows, and the normal about which that turns toward v.
  alongU.copy(edge1).multiplyScalar(v2).addScaledVector(edge2, -v1).multiplyScalar(winding);
  face.crossVectors(edge1, edge2).multiplyScalar(winding);
  return vertices.map((vertex) => {
    normal.fromBufferAttribute(attributes.normal, vertex).normalize();
    tangent.fromBufferAttribute(attributes.tangent, vertex);
    across.crossVectors(normal, alongU);
    const towardV = tangent.dot(across) * (normal.dot(face) < 0 ? -1 : 1);
    return Math.atan2(towardV, tangent.dot(across.cross(normal))) || 0;
  });
}
