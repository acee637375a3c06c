import { Vector3, type BufferGeometry } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import { triangleTotalOf } from '../../materials/uv-sets.js';

/** About this many triangles stand for all. */
const SAMPLED_TRIANGLES = 4093;

interface Shell {
  /** The summed area vector over the summed area: 0 for a closed mesh, 0.5 for half a sphere and 1 for a plane. */
  openness: number;
  /** Whether the fronts of its triangles look toward the middle of its box. */
  facesInward: boolean;
}

const known = new WeakMap<BufferGeometry, Shell>();

export function shellOf(geometry: BufferGeometry): Shell {
  return getOrCreate(known, geometry, () => {
    const { index, attributes } = geometry;
    const corners = [new Vector3(), new Vector3(), new Vector3()];
    const [sum, total] = [new Vector3(), triangleTotalOf(geometry)];
    if (!geometry.boundingBox) geometry.computeBoundingBox();
    const center = geometry.boundingBox!.getCenter(new Vector3());
    let [area, volume] = [0, 0];
    for (let triangle = 0; triangle < total; triangle += Math.max(1, total / SAMPLED_TRIANGLES)) {
      const first = 3 * Math.floor(triangle);
      const [a, b, c] = corners.map((corner, i) =>
        corner.fromBufferAttribute(attributes.position, index?.getX(first + i) ?? first + i),
      );
      sum.add(b.sub(a).cross(c.sub(a)));
      area += b.length();
      volume += b.dot(a.sub(center));
    }
    return { openness: sum.length() / area, facesInward: volume < 0 };
  });
}
