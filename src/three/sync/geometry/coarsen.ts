import { Vector3 } from 'three/webgpu';
import { boxOfPoints } from '../../../engine/index.js';

const VERTICES_PER_SLICE = 16384;
/** Three coordinates of this many cells fit in a 64-bit float's 53 bits. */
const MAX_CELLS = 2 ** 17;

/**
 * Moves the vertices in each cell of a grid to their mean, which leaves most small triangles with no area (Rossignac
 * and Borrel 1993). Unlike edge collapses, this bounds how far any point moves, and opens no seam. `share` is that
 * bound over the radius of the vertices' box. Returns how far the farthest did move.
 */
export function* coarsen(positions: Float32Array, share: number): Generator<void, number> {
  const box = boxOfPoints(positions);
  const [point, least] = [new Vector3(), new Vector3().fromArray(box)];
  const count = positions.length / 3;
  const diagonal = least.distanceTo(point.fromArray(box, 3));
  const side = diagonal * Math.max(share / 2 / Math.sqrt(3), 2 / MAX_CELLS);
  if (!(side > 0 && side < Infinity)) return 0;

  const clusterOfCell = new Map<number, number>();
  const clusters = new Int32Array(count);
  const sums = new Float64Array(4 * count);
  for (let i = 0; i < count; i++) {
    point.fromArray(positions, 3 * i).sub(least);
    const { x, y, z } = point.divideScalar(side).floor();
    const cell = (x * MAX_CELLS + y) * MAX_CELLS + z;
    if (!clusterOfCell.has(cell)) clusterOfCell.set(cell, i);
    const at = 4 * (clusters[i] = clusterOfCell.get(cell)!);
    for (let axis = 0; axis < 3; axis++) sums[at + axis] += positions[3 * i + axis];
    sums[at + 3]++;
    if (i % VERTICES_PER_SLICE === VERTICES_PER_SLICE - 1) yield;
  }
  const mean = new Vector3();
  let farthest = 0;
  for (let i = 0; i < count; i++) {
    mean.fromArray(sums, 4 * clusters[i]).divideScalar(sums[4 * clusters[i] + 3]);
    farthest = Math.max(farthest, mean.distanceTo(point.fromArray(positions, 3 * i)) || 0);
    mean.toArray(positions, 3 * i);
  }
  return farthest;
}
