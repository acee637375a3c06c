import { BOX } from '../boxes.js';

/**
 * A box, a sphere and a cylinder that each bound a mesh, with one centre. Which is tightest depends on the rotation.
 */
export interface Hull {
  box: Float32Array;
  sphereRadius: number;
  /** The cylinder is as long as the box along this axis. */
  cylinderAxis: number;
  cylinderRadius: number;
}

/** A radius grows by this factor before it is rounded to a 32-bit float, so that it never shrinks. */
const ROUND_UP = 1 + 2 ** -23;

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

/** Stores from `to` the world box of an object-space box (Arvo 1990). `m` has three axes and a translation from `at`. */
export function transformBox(box: Float32Array, m: Float64Array, at: number, out: Float64Array, to: number): void {
  for (let row = 0; row < 3; row++) {
    const x = m[at + row] / 2;
    const y = m[at + 3 + row] / 2;
    const z = m[at + 6 + row] / 2;
    const centre = m[at + 9 + row] + x * (box[0] + box[3]) + y * (box[1] + box[4]) + z * (box[2] + box[5]);
    const reach = Math.abs(x) * (box[3] - box[0]) + Math.abs(y) * (box[4] - box[1]) + Math.abs(z) * (box[5] - box[2]);
    out[to + row] = centre - reach;
    out[to + row + 3] = centre + reach;
  }
}

/** A packed hull is its box, the sphere's radius, the cylinder's radius and the cylinder's axis. */
export const PACKED_HULL = BOX + 3;

/** Without `isTight`, the sphere and the cylinder are made too large to count. */
export function packHull(hull: Hull, isTight: boolean, out: Float32Array, to: number): void {
  for (let i = 0; i < BOX; i++) out[to + i] = hull.box[i];
  out[to + BOX] = isTight ? hull.sphereRadius * ROUND_UP : Infinity;
  out[to + BOX + 1] = isTight ? hull.cylinderRadius * ROUND_UP : Infinity;
  out[to + BOX + 2] = hull.cylinderAxis;
}

/**
 * Stores from `to` the intersection of the world boxes of a packed hull's three volumes. `m` has three axes and a
 * translation from `at`.
 */
export function transformHull(
  hulls: Float32Array,
  from: number,
  m: Float64Array,
  at: number,
  out: Float64Array,
  to: number,
): void {
  // Each number is read once, since a checked read takes V8 seven instructions.
  const greatestX = hulls[from + 3];
  const greatestY = hulls[from + 4];
  const greatestZ = hulls[from + 5];
  const centreX = (hulls[from] + greatestX) / 2;
  const centreY = (hulls[from + 1] + greatestY) / 2;
  const centreZ = (hulls[from + 2] + greatestZ) / 2;
  const halfX = greatestX - centreX;
  const halfY = greatestY - centreY;
  const halfZ = greatestZ - centreZ;
  const sphereRadius = hulls[from + BOX];
  const cylinderRadius = hulls[from + BOX + 1];
  const axis = hulls[from + BOX + 2] | 0;
  // 1 for the cylinder's axis, and 0 for the others.
  const isX = (1 >> axis) & 1;
  const isY = axis & 1;
  const isZ = axis >> 1;
  for (let row = 0; row < 3; row++) {
    const x = m[at + row];
    const y = m[at + 3 + row];
    const z = m[at + 6 + row];
    const reachX = Math.abs(x) * halfX;
    const reachY = Math.abs(y) * halfY;
    const reachZ = Math.abs(z) * halfZ;
    const sphere = sphereRadius * Math.sqrt(x * x + y * y + z * z);
    const across = Math.sqrt((1 - isX) * (x * x) + (1 - isY) * (y * y) + (1 - isZ) * (z * z));
    const cylinder = isX * reachX + isY * reachY + isZ * reachZ + cylinderRadius * across;
    // An infinite radius times zero is NaN, which no comparison lets through.
    let reach = reachX + reachY + reachZ;
    if (sphere < reach) reach = sphere;
    if (cylinder < reach) reach = cylinder;
    const centre = m[at + 9 + row] + x * centreX + y * centreY + z * centreZ;
    out[to + row] = centre - reach;
    out[to + row + 3] = centre + reach;
  }
}
