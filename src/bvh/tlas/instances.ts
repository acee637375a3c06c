import type { Words } from '../../gpu/struct.js';
import { BOX } from '../boxes.js';
import { transformBox, transformHull } from '../blas/hull.js';
import type { BlasSubtree } from '../blas/mesh.js';
import { LAST_VECTOR } from '../nodes.js';
import type { StoredMesh } from '../blas/stored-mesh.js';

export interface InstanceStyle {
  /** A ray meets the instance if its own mask shares one of these eight bits. */
  mask: number;
  /** If bit `part & 31` is set, a hit on that part is only a candidate, which the caller tests. */
  testedParts: number;
  /** Four words, which a hit gives back. */
  payload: ArrayLike<number>;
}

/** The numbers in a transform: three axes and a translation. */
export const MATRIX = 12;
const STYLE = 6;

/** A transform that flattens a cube to less than this share of its edges' product is lost in 32-bit floats. */
const LEAST_VOLUME = 1e-7;
/** The range of scales and offsets whose products still fit in 32-bit floats. */
const MAX_MAGNITUDE = 1e15;
/** World boxes grow by this share of their coordinates, which covers the rounding of a ray's transform. */
export const BOX_SLACK = 2 ** -19;

const subtreeBox = new Float64Array(BOX);

type Column = Float64Array | Float32Array | Int32Array | Uint32Array | Uint8Array;

/** A longer copy of a column of a table. */
export function lengthened<Data extends Column>(data: Data, length: number): Data {
  const longer = new (data.constructor as new (length: number) => Data)(length);
  longer.set(data);
  return longer;
}

function determinant(m: Float64Array, at: number): number {
  return (
    m[at] * (m[at + 4] * m[at + 8] - m[at + 5] * m[at + 7]) -
    m[at + 3] * (m[at + 1] * m[at + 8] - m[at + 2] * m[at + 7]) +
    m[at + 6] * (m[at + 1] * m[at + 5] - m[at + 2] * m[at + 4])
  );
}

/** The state of all instances, as a structure of arrays in absolute coordinates. The GPU's records are made from it. */
export class InstanceTable {
  /** Each instance's mesh. A free index has none. */
  readonly meshes: (StoredMesh | undefined)[] = [];
  matrices = new Float64Array(0);
  boxes = new Float64Array(0);
  /** For each instance, the magnitude of the terms in a vertex's transform, to which its rounding is proportional. */
  #reaches = new Float32Array(0);
  #styles = new Uint32Array(0);
  readonly #free: number[] = [];
  readonly #hasTightBounds: boolean;

  constructor(hasTightBounds: boolean) {
    this.#hasTightBounds = hasTightBounds;
  }

  get capacity(): number {
    return this.#reaches.length;
  }

  allocate(): number {
    const instance = this.#free.pop() ?? this.meshes.push(undefined) - 1;
    if (instance === this.capacity) {
      const capacity = 2 * instance + 16;
      this.matrices = lengthened(this.matrices, capacity * MATRIX);
      this.boxes = lengthened(this.boxes, capacity * BOX);
      this.#reaches = lengthened(this.#reaches, capacity);
      this.#styles = lengthened(this.#styles, capacity * STYLE);
    }
    return instance;
  }

  free(instance: number): void {
    this.setMesh(instance, undefined);
    this.#free.push(instance);
  }

  setMesh(instance: number, mesh: StoredMesh | undefined): void {
    const old = this.meshes[instance];
    if (old) old.instanceCount--;
    if (mesh) mesh.instanceCount++;
    this.meshes[instance] = mesh;
  }

  /** Returns whether the style changed. */
  setStyle(instance: number, { mask, testedParts, payload }: InstanceStyle): boolean {
    const styles = this.#styles;
    const at = instance * STYLE;
    let difference = (styles[at] ^ (mask & 0xff)) | (styles[at + 1] ^ testedParts);
    styles[at] = mask & 0xff;
    styles[at + 1] = testedParts;
    for (let i = 0; i < 4; i++) {
      difference |= styles[at + 2 + i] ^ payload[i];
      styles[at + 2 + i] = payload[i];
    }
    return difference !== 0;
  }

  setMatrix(instance: number, world_from_object: Float64Array): void {
    const { matrices } = this;
    for (let i = 0; i < MATRIX; i++) matrices[instance * MATRIX + i] = world_from_object[i];
  }

  /** Updates an instance's box. Returns false if no ray can hit it, or if its transform is singular or not finite. */
  measure(instance: number): boolean {
    const hull = this.meshes[instance]?.blas?.hull;
    if (!hull) return false;
    const m = this.matrices;
    const at = instance * MATRIX;
    let edges = 1;
    let reach = 0;
    for (let axis = 0; axis < 3; axis++) {
      const scale = Math.abs(m[at + 3 * axis]) + Math.abs(m[at + 3 * axis + 1]) + Math.abs(m[at + 3 * axis + 2]);
      if (!(scale < MAX_MAGNITUDE && scale * MAX_MAGNITUDE > 1 && Math.abs(m[at + 9 + axis]) < MAX_MAGNITUDE)) {
        return false;
      }
      edges *= scale;
      reach += scale * (Math.abs(hull.box[axis] + hull.box[axis + 3]) + hull.box[axis + 3] - hull.box[axis]);
    }
    this.#reaches[instance] = reach / 2;
    if (this.#hasTightBounds) transformHull(hull, m, at, this.boxes, instance * BOX);
    else transformBox(hull.box, m, at, this.boxes, instance * BOX);
    return Math.abs(determinant(m, at)) > LEAST_VOLUME * edges;
  }

  /** Stores a box in GPU space that holds an instance, or one subtree of its BLAS. */
  storeBox(
    instance: number,
    subtree: BlasSubtree | undefined,
    origin: Float64Array,
    out: Float32Array,
    to: number,
  ): void {
    const { matrices: m, boxes } = this;
    const at = instance * MATRIX;
    const distance =
      Math.abs(m[at + 9] - origin[0]) + Math.abs(m[at + 10] - origin[1]) + Math.abs(m[at + 11] - origin[2]);
    const slack = (distance + this.#reaches[instance]) * BOX_SLACK;
    if (subtree) transformBox(subtree.box, m, at, subtreeBox, 0);
    for (let axis = 0; axis < 3; axis++) {
      const least = boxes[instance * BOX + axis];
      const greatest = boxes[instance * BOX + axis + 3];
      out[to + axis] = (subtree ? Math.max(least, subtreeBox[axis]) : least) - origin[axis] - slack;
      out[to + axis + 3] = (subtree ? Math.min(greatest, subtreeBox[axis + 3]) : greatest) - origin[axis] + slack;
    }
  }

  /** Stores what a ray needs to enter a mesh's node: the inverse transform, and where the node and the details are. */
  writeEntry(instance: number, node: number, details: number, origin: Float64Array, words: Words, to: number): void {
    const { f32, u32 } = words;
    const m = this.matrices;
    const at = instance * MATRIX;
    const scale = 1 / determinant(m, at);
    for (let row = 0, a = at + 3, b = at + 6; row < 3; a = b, b = at + 3 * row++) {
      // A row of the inverse is the cross product of the other two columns.
      f32[to + 4 * row] = (m[a + 1] * m[b + 2] - m[a + 2] * m[b + 1]) * scale;
      f32[to + 4 * row + 1] = (m[a + 2] * m[b] - m[a] * m[b + 2]) * scale;
      f32[to + 4 * row + 2] = (m[a] * m[b + 1] - m[a + 1] * m[b]) * scale;
      f32[to + 4 * row + 3] = m[at + 9 + row] - origin[row];
    }
    u32[to + LAST_VECTOR] = this.meshes[instance]!.firstNode + node;
    u32[to + LAST_VECTOR + 1] = this.#styles[instance * STYLE];
    u32[to + LAST_VECTOR + 2] = this.#styles[instance * STYLE + 1];
    u32[to + LAST_VECTOR + 3] = details;
  }

  /** Stores what only a hit needs: the transform and the payload. */
  writeDetails(instance: number, origin: Float64Array, { f32, u32 }: Words, to: number): void {
    const m = this.matrices;
    const at = instance * MATRIX;
    for (let row = 0; row < 3; row++) {
      f32[to + 4 * row] = m[at + row];
      f32[to + 4 * row + 1] = m[at + 3 + row];
      f32[to + 4 * row + 2] = m[at + 6 + row];
      f32[to + 4 * row + 3] = m[at + 9 + row] - origin[row];
    }
    for (let i = 0; i < 4; i++) u32[to + LAST_VECTOR + i] = this.#styles[instance * STYLE + 2 + i];
  }
}
