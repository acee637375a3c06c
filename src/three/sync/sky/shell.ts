import { Vector3, type BufferGeometry } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import { triangleTotalOf } from '../../materials/uv-sets.js';

/** About this many triangles stand for all. */
const SAMPLED_TRIANGLES = 4093;

const known = new WeakMap<BufferGeometry, number>();

/** The summed area vector over the summed area: 0 for a closed mesh, 0.5 for half a sphere and 1 for a plane. */
export function opennessOf(geometry: BufferGeometry): number {
  return getOrCreate(known, geometry, () => {
    const { index, attributes } = geometry;
    const corners = [new Vector3(), new Vector3(), new Vector3()];
    const [sum, total] = [new Vector3(), triangleTotalOf(geometry)];
    let area = 0;
    for (let triangle = 0; triangle < total; triangle += Math.max(1, total / SAMPLED_TRIANGLES)) {
      const first = 3 * Math.floor(triangle);
      const [a, b, c] = corners.map((corner, i) =>
        corner.fromBufferAttribute(attributes.position, index?.getX(first + i) ?? first + i),
      );
      sum.add(b.sub(a).cross(c.sub(a)));
      area += b.length();
    }
    return sum.length() / area;
  });
}
