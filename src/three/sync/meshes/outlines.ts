// An outline is a slightly larger copy of a mesh, turned inside out, of which the raster shows only the rim.
// Rays meet both sides of a triangle, so it would wrap the mesh in darkness.
import { BackSide, Vector3, type BufferGeometry, type Mesh } from 'three/webgpu';
import { isInk } from '../../materials/kinds.js';

/** A mesh with fewer triangles than this is likelier to be a room. */
const LEAST_TRIANGLES = 64;
/** What is flat has less than this share of its box within it, and a room has more than that. */
const LEAST_FILL = 1e-3;
const ROOM_FILL = 0.3;

const fills = new WeakMap<BufferGeometry, number>();

/** The volume within a geometry over that of its box. It is negative if the triangles face inward. */
function fillOf(geometry: BufferGeometry): number {
  const { index, attributes } = geometry;
  const corners = (index ?? attributes.position)?.count ?? 0;
  if (corners < 3 * LEAST_TRIANGLES) return 0;
  if (fills.has(geometry)) return fills.get(geometry)!;
  if (!geometry.boundingBox) geometry.computeBoundingBox();
  const [center, size] = [geometry.boundingBox!.getCenter(new Vector3()), geometry.boundingBox!.getSize(new Vector3())];
  const read = (point: Vector3, i: number): Vector3 =>
    point.fromBufferAttribute(attributes.position, index ? index.getX(i) : i).sub(center);
  const [a, b, c] = [new Vector3(), new Vector3(), new Vector3()];
  let volume = 0;
  for (let i = 0; i + 2 < corners; i += 3) volume += read(a, i).dot(read(b, i + 1).cross(read(c, i + 2))) / 6;
  fills.set(geometry, volume / (size.x * size.y * size.z));
  return fills.get(geometry)!;
}

/** A mesh that fills much of its box is a room while the camera is inside it, and an outline otherwise. */
export function outlineKindOf({ material, geometry }: Mesh): 'none' | 'outline' | 'outline or room' {
  if (Array.isArray(material) || !isInk(material)) return 'none';
  const inwardFill = material.side === BackSide ? fillOf(geometry) : -fillOf(geometry);
  if (!(inwardFill > LEAST_FILL && inwardFill < Infinity)) return 'none';
  return inwardFill < ROOM_FILL ? 'outline' : 'outline or room';
}
