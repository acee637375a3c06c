import { BOX, type Boxes } from './boxes.js';

/** Three shapes that each hold a mesh, all round the centre of its box. Which is tightest depends on the rotation. */
export interface Hull {
  box: Float32Array;
  sphereRadius: number;
  /** The cylinder is as long as the box along this axis. */
  cylinderAxis: number;
  cylinderRadius: number;
}

/** The hull of the listed triangles, given their box. */
export function measureHull(positions: Float32Array, triangles: Uint32Array, box: Float32Array): Hull {
  const [centreX, centreY, centreZ] = [0, 1, 2].map((axis) => (box[axis] + box[axis + 3]) / 2);
  // Squared distances from the centre, and from the line through it along each axis.
  let sphere = 0;
  const cylinders = new Float64Array(3);
  for (let i = 0; i < triangles.length; i++) {
    for (let at = triangles[i] * 9; at < triangles[i] * 9 + 9; at += 3) {
      const x = (positions[at] - centreX) ** 2;
      const y = (positions[at + 1] - centreY) ** 2;
      const z = (positions[at + 2] - centreZ) ** 2;
      if (x + y + z > sphere) sphere = x + y + z;
      if (y + z > cylinders[0]) cylinders[0] = y + z;
      if (z + x > cylinders[1]) cylinders[1] = z + x;
      if (x + y > cylinders[2]) cylinders[2] = x + y;
    }
  }
  const volumes = cylinders.map((squared, axis) => squared * (box[axis + 3] - box[axis]));
  const cylinderAxis = volumes.indexOf(Math.min(...volumes));
  return { box, sphereRadius: Math.sqrt(sphere), cylinderAxis, cylinderRadius: Math.sqrt(cylinders[cylinderAxis]) };
}

/** Stores in `out` the world box of the object-space box at `from` (Arvo 1990). `m` is column-major. */
export function transformBox(boxes: Boxes, from: number, m: ArrayLike<number>, out: Float64Array): void {
  for (let row = 0; row < 3; row++) {
    let least = m[12 + row];
    let greatest = least;
    for (let axis = 0; axis < 3; axis++) {
      const a = m[4 * axis + row] * boxes[from + axis];
      const b = m[4 * axis + row] * boxes[from + axis + 3];
      least += a < b ? a : b;
      greatest += a < b ? b : a;
    }
    out[row] = least;
    out[row + 3] = greatest;
  }
}

/** Stores in `out` the overlap of the world boxes of a hull's three shapes. */
export function transformHull(hull: Hull, m: ArrayLike<number>, out: Float64Array): void {
  const { box, cylinderAxis: axis } = hull;
  transformBox(box, 0, m, out);
  for (let row = 0; row < BOX / 2; row++) {
    const along = m[4 * axis + row];
    const acrossSquared = m[4 * ((axis + 1) % 3) + row] ** 2 + m[4 * ((axis + 2) % 3) + row] ** 2;
    const sphere = hull.sphereRadius * Math.sqrt(along * along + acrossSquared);
    const cylinder =
      (Math.abs(along) * (box[axis + 3] - box[axis])) / 2 + hull.cylinderRadius * Math.sqrt(acrossSquared);
    const centre = (out[row] + out[row + 3]) / 2;
    const reach = Math.min(sphere, cylinder, out[row + 3] - centre);
    out[row] = centre - reach;
    out[row + 3] = centre + reach;
  }
}
