// Groups the copies of an instance into clusters. It is downloaded with their impostors.
import { BOX, clearBox } from '../../bvh/boxes.js';
import { MATRIX } from '../../bvh/tlas/instances.js';
import type { Steps } from '../../util/scheduler.js';
import { Cluster, type Clustering } from './clusters.js';
import { storeSphere, type Instance } from './instance.js';

const COPIES_PER_SLICE = 8192;

function storeBounds(spheres: Float64Array, copies: Int32Array, box: Float64Array): void {
  clearBox(box, 0);
  for (const copy of copies) {
    for (let axis = 0; axis < 3; axis++) {
      const value = spheres[4 * copy + axis];
      if (value < box[axis]) box[axis] = value;
      if (value > box[axis + 3]) box[axis + 3] = value;
    }
  }
}

/** Moves the copies that lie before `middle` along `axis` to the front, and returns their count. */
function partition(spheres: Float64Array, copies: Int32Array, axis: number, middle: number): number {
  let before = 0;
  for (let i = 0; i < copies.length; i++) {
    const copy = copies[i];
    if (!(spheres[4 * copy + axis] < middle)) continue;
    copies[i] = copies[before];
    copies[before++] = copy;
  }
  return before;
}

/** Halves the copies' box along its longest side, until no part holds more than `size`. */
export function* splitIntoClusters(instance: Instance, matrices: () => Float64Array, size: number): Steps<Clustering> {
  const { slots, geometry } = instance;
  const spheres = new Float64Array(4 * slots.length);
  const sphere = new Float64Array(4);
  for (let copy = 0; copy < slots.length; copy++) {
    if (copy % COPIES_PER_SLICE === 0) yield;
    storeSphere(geometry!, matrices(), slots[copy] * MATRIX, sphere);
    // A copy with no finite place is not traced, and must not stretch a box.
    spheres.set(Number.isFinite(sphere[0] + sphere[1] + sphere[2] + sphere[3]) ? sphere : [NaN, NaN, NaN, 0], 4 * copy);
  }

  const clustering: Clustering = { clusters: [], indices: new Int32Array(slots.length) };
  const box = new Float64Array(BOX);
  const open: Int32Array[] = [Int32Array.from(slots.keys())];
  for (let copies = open.pop(); copies; copies = open.pop()) {
    yield;
    storeBounds(spheres, copies, box);
    const sides = [0, 1, 2].map((axis) => box[axis + 3] - box[axis]);
    if (copies.length > size) {
      const axis = sides.indexOf(Math.max(...sides));
      // Copies that all stand in one place are halved by number.
      const before = partition(spheres, copies, axis, box[axis] + sides[axis] / 2) || copies.length >> 1;
      open.push(copies.subarray(0, before), copies.subarray(before));
      continue;
    }
    const cluster = new Cluster(copies);
    cluster.sphere.set([...sides.map((side, axis) => box[axis] + side / 2), Math.hypot(...sides) / 2]);
    for (const copy of copies) {
      cluster.copyRadius += spheres[4 * copy + 3] / copies.length;
      clustering.indices[copy] = clustering.clusters.length;
    }
    clustering.clusters.push(cluster);
  }
  return clustering;
}
