import type { Words } from '../../gpu/struct.js';
import { BOX, clearBox, greater, lesser } from '../boxes.js';
import { PACKED_HULL, packHull, transformBox, transformHull } from '../blas/hull.js';
import type { BlasSubtree } from '../blas/mesh.js';
import { LAST_VECTOR } from '../nodes.js';
import type { StoredMesh } from '../blas/stored-mesh.js';
import { lengthened } from '../../util/arrays.js';

export interface InstanceData {
  /** A ray meets the instance if its own mask shares one of these eight bits. */
  mask: number;
  /** If bit `part & 31` is set, a hit on that part is only a candidate, which the caller tests. */
  testedParts: number;
  /** Four words, which a hit gives back. */
  payload: ArrayLike<number>;
}

/** The numbers in a transform: three axes and a translation. */
export const MATRIX = 12;
/**
 * The words that an instance's records need besides its transform. They lie in one row, so that writing a record
 * follows no pointer. `REACH` is a float: the magnitude of the terms in a vertex's transform, to which its rounding is
 * proportional.
 */
const ROW = 8;
const MASK = 0;
const TESTED_PARTS = 1;
const PAYLOAD = 2;
const FIRST_NODE = 6;
const REACH = 7;

/** What rays make of an instance: they ignore it, or its BLAS is rigid, or its BLAS is refitted on the GPU. */
export const UNHITTABLE = 0;
const RIGID = 1;
export const DEFORMING = 2;

/** A transform that flattens a cube to less than this share of its edges' product is lost in 32-bit floats. */
const LEAST_VOLUME = 1e-7;
/** The range of scales and offsets whose products still fit in 32-bit floats. */
const MAX_MAGNITUDE = 1e15;
/** World boxes grow by this share of their coordinates, which covers the rounding of a ray's transform. */
export const BOX_SLACK = 2 ** -19;

/** Indices are handed out in runs of this length, so that the rows of instances that may move lie together in memory. */
const RUN = 64;

const subtreeBox = new Float64Array(BOX);

/** How far a span reaches from 0. */
const extentOf = (least: number, greatest: number): number => (Math.abs(least + greatest) + greatest - least) / 2;

/** The state of all instances, as a structure of arrays in absolute coordinates. The GPU's records are made from it. */
export class InstanceTable {
  /** Each instance's mesh. A free index has none. */
  readonly meshes: (StoredMesh | undefined)[] = [];
  /** Whether an instance has lost its mesh since the last commit, so that the GPU may still point at that mesh. */
  hasReplacedMeshes = false;
  matrices = new Float64Array(0);
  boxes = new Float64Array(0);
  /** Each instance's copy of its mesh's hull and kind, which a move would otherwise fetch through four objects. */
  #hulls = new Float32Array(0);
  #kinds = new Uint8Array(0);
  #rows = new Uint32Array(0);
  #rowFloats = new Float32Array(0);
  /** The free indices for instances that stand still and for those that may move, and the list that each run goes back to. */
  readonly #free: number[][] = [[], []];
  readonly #freeOfRun: number[][] = [];
  readonly #hasTightBounds: boolean;

  constructor(hasTightBounds: boolean) {
    this.#hasTightBounds = hasTightBounds;
  }

  get capacity(): number {
    return this.#kinds.length;
  }

  allocate(mayMove: boolean): number {
    const free = this.#free[Number(mayMove)];
    if (free.length > 0) return free.pop()!;
    const first = this.meshes.length;
    for (let i = RUN - 1; i >= 0; i--) {
      this.meshes.push(undefined);
      free.push(first + i);
    }
    this.#freeOfRun.push(free);
    if (first === this.capacity) {
      const capacity = 2 * first + RUN;
      this.matrices = lengthened(this.matrices, capacity * MATRIX);
      this.boxes = lengthened(this.boxes, capacity * BOX);
      this.#hulls = lengthened(this.#hulls, capacity * PACKED_HULL);
      this.#kinds = lengthened(this.#kinds, capacity);
      this.#rows = lengthened(this.#rows, capacity * ROW);
      this.#rowFloats = new Float32Array(this.#rows.buffer);
    }
    return free.pop()!;
  }

  free(instance: number): void {
    this.setMesh(instance, undefined);
    this.#freeOfRun[Math.floor(instance / RUN)].push(instance);
  }

  /** Sets an instance's mesh, or reads it again after the mesh was released. */
  setMesh(instance: number, mesh: StoredMesh | undefined): void {
    const old = this.meshes[instance];
    if (old) old.instanceCount--;
    this.hasReplacedMeshes ||= old !== undefined;
    if (mesh) mesh.instanceCount++;
    this.meshes[instance] = mesh;
    this.#kinds[instance] = mesh?.blas ? (mesh.blas.levelStarts ? DEFORMING : RIGID) : UNHITTABLE;
    if (!mesh?.blas) return;
    packHull(mesh.blas.hull, this.#hasTightBounds, this.#hulls, instance * PACKED_HULL);
    this.#rows[instance * ROW + FIRST_NODE] = mesh.firstNode;
  }

  /** Returns whether the data changed. */
  setData(instance: number, { mask, testedParts, payload }: InstanceData): boolean {
    const rows = this.#rows;
    const at = instance * ROW;
    let difference = (rows[at + MASK] ^ (mask & 0xff)) | (rows[at + TESTED_PARTS] ^ testedParts);
    rows[at + MASK] = mask & 0xff;
    rows[at + TESTED_PARTS] = testedParts;
    for (let i = 0; i < 4; i++) {
      difference |= rows[at + PAYLOAD + i] ^ payload[i];
      rows[at + PAYLOAD + i] = payload[i];
    }
    return difference !== 0;
  }

  setMatrix(instance: number, world_from_object: Float64Array): void {
    this.matrices.set(world_from_object, instance * MATRIX);
  }

  /** The sphere is the one round the mesh's box. */
  storeRigidSphere(instance: number, out: Float64Array): boolean {
    const hulls = this.#hulls;
    const hull = instance * PACKED_HULL;
    const leastX = hulls[hull];
    const leastY = hulls[hull + 1];
    const leastZ = hulls[hull + 2];
    const x = (hulls[hull + 3] - leastX) / 2;
    const y = (hulls[hull + 4] - leastY) / 2;
    const z = (hulls[hull + 5] - leastZ) / 2;
    out[0] = leastX + x;
    out[1] = leastY + y;
    out[2] = leastZ + z;
    out[3] = Math.sqrt(x * x + y * y + z * z);
    return this.#kinds[instance] === RIGID;
  }

  /** Updates an instance's box, and returns its kind. A transform that is singular or not finite makes it unhittable. */
  measure(instance: number): number {
    const kind = this.#kinds[instance];
    if (kind === UNHITTABLE) return kind;
    const m = this.matrices;
    const hulls = this.#hulls;
    const at = instance * MATRIX;
    const hull = instance * PACKED_HULL;
    // The columns of the transform are a, b and c.
    const ax = m[at];
    const ay = m[at + 1];
    const az = m[at + 2];
    const bx = m[at + 3];
    const by = m[at + 4];
    const bz = m[at + 5];
    const cx = m[at + 6];
    const cy = m[at + 7];
    const cz = m[at + 8];
    const a = Math.abs(ax) + Math.abs(ay) + Math.abs(az);
    const b = Math.abs(bx) + Math.abs(by) + Math.abs(bz);
    const c = Math.abs(cx) + Math.abs(cy) + Math.abs(cz);
    const offset = Math.abs(m[at + 9]) + Math.abs(m[at + 10]) + Math.abs(m[at + 11]);
    const least = 1 / MAX_MAGNITUDE;
    if (!(a + b + c + offset < MAX_MAGNITUDE && a > least && b > least && c > least)) return UNHITTABLE;
    this.#rowFloats[instance * ROW + REACH] =
      a * extentOf(hulls[hull], hulls[hull + 3]) +
      b * extentOf(hulls[hull + 1], hulls[hull + 4]) +
      c * extentOf(hulls[hull + 2], hulls[hull + 5]);
    const determinant = ax * (by * cz - bz * cy) + ay * (bz * cx - bx * cz) + az * (bx * cy - by * cx);
    transformHull(hulls, hull, m, at, this.boxes, instance * BOX);
    return Math.abs(determinant) > LEAST_VOLUME * a * b * c ? kind : UNHITTABLE;
  }

  /** Stores a box in GPU space that holds an instance, or one subtree of its BLAS. */
  storeBox(
    instance: number,
    subtree: BlasSubtree | undefined,
    origin: Float64Array,
    out: Float32Array,
    to: number,
  ): void {
    const m = this.matrices;
    const at = instance * MATRIX;
    const x = origin[0];
    const y = origin[1];
    const z = origin[2];
    const distance = Math.abs(m[at + 9] - x) + Math.abs(m[at + 10] - y) + Math.abs(m[at + 11] - z);
    const slack = (distance + this.#rowFloats[instance * ROW + REACH]) * BOX_SLACK;
    const box = subtree ? this.#boxOfSubtree(instance, subtree) : this.boxes;
    const from = subtree ? 0 : instance * BOX;
    out[to] = box[from] - x - slack;
    out[to + 1] = box[from + 1] - y - slack;
    out[to + 2] = box[from + 2] - z - slack;
    out[to + 3] = box[from + 3] - x + slack;
    out[to + 4] = box[from + 4] - y + slack;
    out[to + 5] = box[from + 5] - z + slack;
  }

  /**
   * Does what `storeBox` does for each of `instances` that is not negative, and stores empty boxes for the others. Their
   * rows lie all over memory, and in a loop as short as this the waits for them overlap.
   */
  storeBoxes(instances: Int32Array, origin: Float64Array, out: Float32Array, slots?: Int32Array): void {
    for (let i = 0; i < instances.length; i++) {
      const to = (slots === undefined ? i : slots[i]) * BOX;
      if (instances[i] < 0) clearBox(out, to);
      else this.storeBox(instances[i], undefined, origin, out, to);
    }
  }

  /** The result is valid until the next call. */
  #boxOfSubtree(instance: number, { box }: BlasSubtree): Float64Array {
    transformBox(box, this.matrices, instance * MATRIX, subtreeBox, 0);
    for (let axis = 0; axis < 3; axis++) {
      subtreeBox[axis] = greater(this.boxes[instance * BOX + axis], subtreeBox[axis]);
      subtreeBox[axis + 3] = lesser(this.boxes[instance * BOX + axis + 3], subtreeBox[axis + 3]);
    }
    return subtreeBox;
  }

  /**
   * Stores two records. The entry has what a ray needs to enter `node` of the BLAS: the inverse transform, and the
   * addresses of that node and of the details. The details have what only a hit needs: the transform and the payload.
   */
  writeRecords(
    instance: number,
    node: number,
    detailsAddress: number,
    origin: Float64Array,
    { f32, u32 }: Words,
    entry: number,
    details: number,
  ): void {
    const m = this.matrices;
    const at = instance * MATRIX;
    // The columns of the transform are a, b and c. A row of its inverse is the cross product of the other two.
    const ax = (f32[details] = m[at]);
    const ay = (f32[details + 4] = m[at + 1]);
    const az = (f32[details + 8] = m[at + 2]);
    const bx = (f32[details + 1] = m[at + 3]);
    const by = (f32[details + 5] = m[at + 4]);
    const bz = (f32[details + 9] = m[at + 5]);
    const cx = (f32[details + 2] = m[at + 6]);
    const cy = (f32[details + 6] = m[at + 7]);
    const cz = (f32[details + 10] = m[at + 8]);
    const scale = 1 / (ax * (by * cz - bz * cy) + ay * (bz * cx - bx * cz) + az * (bx * cy - by * cx));
    f32[entry] = (by * cz - bz * cy) * scale;
    f32[entry + 1] = (bz * cx - bx * cz) * scale;
    f32[entry + 2] = (bx * cy - by * cx) * scale;
    f32[entry + 4] = (cy * az - cz * ay) * scale;
    f32[entry + 5] = (cz * ax - cx * az) * scale;
    f32[entry + 6] = (cx * ay - cy * ax) * scale;
    f32[entry + 8] = (ay * bz - az * by) * scale;
    f32[entry + 9] = (az * bx - ax * bz) * scale;
    f32[entry + 10] = (ax * by - ay * bx) * scale;
    f32[entry + 3] = f32[details + 3] = m[at + 9] - origin[0];
    f32[entry + 7] = f32[details + 7] = m[at + 10] - origin[1];
    f32[entry + 11] = f32[details + 11] = m[at + 11] - origin[2];
    const rows = this.#rows;
    const row = instance * ROW;
    u32[entry + LAST_VECTOR] = rows[row + FIRST_NODE] + node;
    u32[entry + LAST_VECTOR + 1] = rows[row + MASK];
    u32[entry + LAST_VECTOR + 2] = rows[row + TESTED_PARTS];
    u32[entry + LAST_VECTOR + 3] = detailsAddress;
    const payload = details + LAST_VECTOR;
    u32[payload] = rows[row + PAYLOAD];
    u32[payload + 1] = rows[row + PAYLOAD + 1];
    u32[payload + 2] = rows[row + PAYLOAD + 2];
    u32[payload + 3] = rows[row + PAYLOAD + 3];
  }
}
