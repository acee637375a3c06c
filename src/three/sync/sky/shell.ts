import { BackSide, DoubleSide, Triangle, Vector3, type Box3, type BufferGeometry, type Mesh } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import { isInk, materialsOf } from '../../materials/kinds.js';
import { triangleTotalOf } from '../../materials/uv-sets.js';

/** About this many triangles stand for all. */
const SAMPLED_TRIANGLES = 4093;
/** Each triangle of a sphere faces its middle to within this cosine, and those of a box do not. */
const ROUND_COSINE = 0.95;
/** Fewer triangles show whether it is round, since that is asked of every mesh. */
const ROUND_TRIANGLES = 31;

interface Shell {
  /** The summed area vector over the summed area: 0 for a closed mesh, 0.5 for half a sphere and 1 for a plane. */
  openness: number;
  /** The volume within it over that of its box. It is negative if the fronts of its triangles look inward. */
  fill: number;
}

const shells = new WeakMap<BufferGeometry, Shell>();
const [triangle, normal, point] = [new Triangle(), new Vector3(), new Vector3()];

/** Whether `holds` for each of about `samples` triangles, which it finds in `triangle`. */
function everyTriangle(geometry: BufferGeometry, samples: number, holds: () => boolean): boolean {
  const [{ index, attributes }, total] = [geometry, triangleTotalOf(geometry)];
  const vertex = (corner: number): number => index?.getX(corner) ?? corner;
  for (let i = 0; i < total; i += Math.max(1, total / samples)) {
    const first = 3 * Math.floor(i);
    triangle.setFromAttributeAndIndices(attributes.position, vertex(first), vertex(first + 1), vertex(first + 2));
    if (!holds()) return false;
  }
  return total > 0;
}

export function boxOf(geometry: BufferGeometry): Box3 {
  if (!geometry.boundingBox) geometry.computeBoundingBox();
  return geometry.boundingBox!;
}

export function shellOf(geometry: BufferGeometry): Shell {
  return getOrCreate(shells, geometry, () => {
    const [center, size] = [boxOf(geometry).getCenter(new Vector3()), boxOf(geometry).getSize(new Vector3())];
    const sum = new Vector3();
    let [area, volume] = [0, 0];
    everyTriangle(geometry, SAMPLED_TRIANGLES, () => {
      if (!(triangle.getArea() > 0)) return true;
      sum.add(triangle.getNormal(normal).multiplyScalar(triangle.getArea()));
      area += normal.length();
      volume += normal.dot(triangle.a.sub(center)) / 3;
      return true;
    });
    volume *= Math.max(1, triangleTotalOf(geometry) / SAMPLED_TRIANGLES);
    return { openness: sum.length() / area, fill: volume / (size.x * size.y * size.z) };
  });
}

/** Whether it is a sphere round its origin, or a part of one, that shows a colour, and only from within. No building does. */
export function isDome(mesh: Mesh): boolean {
  const [material] = materialsOf(mesh);
  if (!material || material.side === DoubleSide || isInk(material)) return false;
  return everyTriangle(mesh.geometry, ROUND_TRIANGLES, () => {
    const outward = triangle.getNormal(normal).dot(triangle.getMidpoint(point).normalize());
    return normal.lengthSq() === 0 || (material.side === BackSide ? outward : -outward) > ROUND_COSINE;
  });
}
