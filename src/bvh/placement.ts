import type { Words } from '../gpu/struct.js';
import { BOX } from './boxes.js';
import { transformBox, transformHull } from './hull.js';
import type { Branch, MeshShape } from './mesh.js';
import { LAST_VECTOR } from './nodes.js';
import type { TracedMesh } from './stored-mesh.js';

export interface TracedInstance {
  mesh: TracedMesh;
  /** Sixteen numbers, column-major. */
  world_from_object: ArrayLike<number>;
  /** Eight bits. A ray meets the instance if its own mask shares one. */
  mask: number;
  /** With bit `part & 31` set, a hit on that part is only a candidate. */
  testedParts: number;
  /** Four words, which a hit gives back. */
  payload: ArrayLike<number>;
}

/** A transform that flattens a cube to less than this share of its edges' product is lost in 32-bit floats. */
const LEAST_VOLUME = 1e-7;
/** The range of scales and offsets whose products still fit in 32-bit floats. */
const MAX_MAGNITUDE = 1e15;
/** World boxes grow by this share of their coordinates, which covers the rounding of a ray's transform. */
const BOX_SLACK = 2 ** -19;

const hullBox = new Float64Array(BOX);
const branchBox = new Float64Array(BOX);

function determinant(m: ArrayLike<number>): number {
  return m[0] * (m[5] * m[10] - m[6] * m[9]) - m[4] * (m[1] * m[10] - m[2] * m[9]) + m[8] * (m[1] * m[6] - m[2] * m[5]);
}

/** False for a transform that is singular or not finite. */
export function isTraceable(m: ArrayLike<number>): boolean {
  let edges = 1;
  for (let axis = 0; axis < 3; axis++) {
    const scale = Math.abs(m[4 * axis]) + Math.abs(m[4 * axis + 1]) + Math.abs(m[4 * axis + 2]);
    if (!(scale < MAX_MAGNITUDE && scale * MAX_MAGNITUDE > 1 && Math.abs(m[12 + axis]) < MAX_MAGNITUDE)) return false;
    edges *= scale;
  }
  return Math.abs(determinant(m)) > LEAST_VOLUME * edges;
}

/** A copy of an instance in GPU space, from which its records and boxes are made. */
export class Placement {
  readonly shape: MeshShape;
  readonly #firstNode: number;
  /** Plain arrays, which are much cheaper to make than typed ones. */
  readonly #matrix: number[] = [NaN, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
  readonly #payload: number[] = [0, 0, 0, 0];
  #mask = 0;
  #testedParts = 0;

  constructor(shape: MeshShape, firstNode: number) {
    this.shape = shape;
    this.#firstNode = firstNode;
  }

  /** Copies the instance, and says whether anything changed. */
  update({ world_from_object, mask, testedParts, payload }: TracedInstance, origin: ArrayLike<number>): boolean {
    let changed = mask !== this.#mask || testedParts !== this.#testedParts;
    this.#mask = mask;
    this.#testedParts = testedParts;
    for (let i = 0; i < 15; i++) {
      const value = i < 12 ? world_from_object[i] : world_from_object[i] - origin[i - 12];
      changed ||= value !== this.#matrix[i];
      this.#matrix[i] = value;
    }
    for (let i = 0; i < 4; i++) {
      changed ||= payload[i] !== this.#payload[i];
      this.#payload[i] = payload[i];
    }
    return changed;
  }

  /** Stores a box in GPU space that holds a branch, from `at`. */
  measure(branch: Branch, boxes: Float32Array, at: number): void {
    const m = this.#matrix;
    const { hull, root } = this.shape;
    transformHull(hull, m, hullBox);
    if (branch !== root) transformBox(branch.box, 0, m, branchBox);
    const part = branch === root ? hullBox : branchBox;
    let size = Math.abs(m[12]) + Math.abs(m[13]) + Math.abs(m[14]);
    for (let axis = 0; axis < 3; axis++) {
      const scale = Math.abs(m[4 * axis]) + Math.abs(m[4 * axis + 1]) + Math.abs(m[4 * axis + 2]);
      size += scale * Math.max(-hull.box[axis], hull.box[axis + 3]);
    }
    for (let axis = 0; axis < 3; axis++) {
      boxes[at + axis] = Math.max(hullBox[axis], part[axis]) - size * BOX_SLACK;
      boxes[at + axis + 3] = Math.min(hullBox[axis + 3], part[axis + 3]) + size * BOX_SLACK;
    }
  }

  /** Stores what a ray needs to enter a branch: the inverse transform, and where the branch and the details are. */
  writeEntry(branch: Branch, detailsAddress: number, { f32, u32 }: Words, at: number): void {
    const m = this.#matrix;
    const scale = 1 / determinant(m);
    for (let row = 0; row < 3; row++) {
      // A row of the inverse is the cross product of the other two columns.
      const a = 4 * ((row + 1) % 3);
      const b = 4 * ((row + 2) % 3);
      f32[at + 4 * row] = (m[a + 1] * m[b + 2] - m[a + 2] * m[b + 1]) * scale;
      f32[at + 4 * row + 1] = (m[a + 2] * m[b] - m[a] * m[b + 2]) * scale;
      f32[at + 4 * row + 2] = (m[a] * m[b + 1] - m[a + 1] * m[b]) * scale;
      f32[at + 4 * row + 3] = m[12 + row];
    }
    u32[at + LAST_VECTOR] = this.#firstNode + branch.node;
    u32[at + LAST_VECTOR + 1] = this.#mask & 0xff;
    u32[at + LAST_VECTOR + 2] = this.#testedParts;
    u32[at + LAST_VECTOR + 3] = detailsAddress;
  }

  /** Stores what only a hit needs: the transform and the payload. */
  writeDetails({ f32, u32 }: Words, at: number): void {
    for (let i = 0; i < 4; i++) {
      for (let row = 0; row < 3; row++) f32[at + 4 * row + i] = this.#matrix[4 * i + row];
      u32[at + LAST_VECTOR + i] = this.#payload[i];
    }
  }
}
