import { Vector3, type BufferGeometry } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';

/** The summed area vector over the summed area: 0 for a closed mesh, 0.5 for half a sphere and 1 for a plane. */
const MAX_OPENNESS = 0.7;

const known = new WeakMap<BufferGeometry, boolean>();

/** Whether it curves round a space, as a sky does and a landscape or a backdrop does not. It is measured once. */
export function isShell(geometry: BufferGeometry): boolean {
  return getOrCreate(known, geometry, () => {
    const { index, attributes } = geometry;
    const corners = [new Vector3(), new Vector3(), new Vector3()];
    const sum = new Vector3();
    let area = 0;
    for (let first = 0; first + 2 < (index ?? attributes.position).count; first += 3) {
      const [a, b, c] = corners.map((corner, i) =>
        corner.fromBufferAttribute(attributes.position, index?.getX(first + i) ?? first + i),
      );
      sum.add(b.sub(a).cross(c.sub(a)));
      area += b.length();
    }
    return sum.length() < MAX_OPENNESS * area;
  });
}
