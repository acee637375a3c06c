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

/** Stores from `to` the intersection of the world boxes of a hull's three volumes. */
export function transformHull(hull: Hull, m: Float64Array, at: number, out: Float64Array, to: number): void {
  const { box, cylinderAxis: axis, cylinderRadius, sphereRadius } = hull;
  const halfLength = (box[axis + 3] - box[axis]) / 2;
  const second = at + (axis === 0 ? 3 : 0);
  const third = at + (axis === 2 ? 3 : 6);
  transformBox(box, m, at, out, to);
  for (let row = 0; row < 3; row++) {
    const along = m[at + 3 * axis + row];
    const acrossSquared = m[second + row] * m[second + row] + m[third + row] * m[third + row];
    const sphere = sphereRadius * Math.sqrt(along * along + acrossSquared);
    const cylinder = Math.abs(along) * halfLength + cylinderRadius * Math.sqrt(acrossSquared);
    const excess = (out[to + row + 3] - out[to + row]) / 2 - (sphere < cylinder ? sphere : cylinder);
    if (excess > 0) {
      out[to + row] += excess;
      out[to + row + 3] -= excess;
    }
  }
}
