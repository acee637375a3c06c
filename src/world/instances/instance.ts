import type { Geometry } from '../geometry.js';
import type { Clustering } from './clusters.js';
import type { Material, MaterialList } from '../materials/material-table.js';

export interface InstanceDescription {
  /** Its BLAS must have been built. */
  geometry: Geometry;
  /** One for each part of the geometry. Rays pass through a part that has none. */
  materials: readonly (Material | undefined)[];
  castsShadows: boolean;
  /** Whether its copies may be thinned at random while the scene is over the instance budget. */
  scattered?: boolean;
  /** Whether its copies may enter the TLAS over a few frames. Others are traced from the frame that adds them. */
  streamed?: boolean;
  /** Whether it stands for a cluster that is over the instance budget. It is then never culled itself. */
  isClusterImpostor?: boolean;
}

/** Places one geometry many times. The arrays stay the host's, and are read in the next update. */
export interface Copies {
  count: number;
  /** Sixteen numbers a copy, column-major, which apply before the instance's own transform. */
  matrices: ArrayLike<number>;
  /** Three numbers a copy, which multiply the material's colour. */
  tints?: ArrayLike<number>;
}

export interface CopyRange {
  start: number;
  count: number;
}

/** A geometry with its materials, placed once or as many copies. A host holds it as a handle, and reads nothing. */
export class Instance {
  // A move reads only the first five fields, which then share a cache line or two.
  /** Column-major. The array stays the host's. */
  world_from_object: ArrayLike<number>;
  /** The first of `slots`. */
  firstSlot = 0;
  copies: Copies | undefined;
  isQueued = false;
  /** It has one only while some of its copies are over the instance budget. */
  clustering: Clustering | undefined;
  description: InstanceDescription;
  /** The slot of each copy in the accelerator. */
  readonly slots: number[] = [];
  /** The geometry and the materials that its slots hold. They differ from the description until the next update. */
  geometry: Geometry | undefined;
  materials: MaterialList | undefined;
  /** The copies that the next update must write again. */
  staleCopies: CopyRange[] | 'all' = [];
  /** Whether the host changed it, as opposed to its BLAS or its materials getting new addresses. */
  isEdited = false;
  isRedescribed = true;
  isRemoved = false;
  /** Whether its copies lie side by side, as the bricks of a wall do. */
  isPacked = false;

  constructor(description: InstanceDescription, world_from_object: ArrayLike<number>) {
    this.description = description;
    this.world_from_object = world_from_object;
  }
}

export const copyCount = ({ copies }: Instance): number => copies?.count ?? 1;

/** Stores a copy's three axes and its translation, in world space. */
export function storeCopyMatrix({ world_from_object: m, copies }: Instance, copy: number, out: Float64Array): void {
  if (!copies) {
    // Constant indices take V8 far fewer checks than a loop does.
    out[0] = m[0];
    out[1] = m[1];
    out[2] = m[2];
    out[3] = m[4];
    out[4] = m[5];
    out[5] = m[6];
    out[6] = m[8];
    out[7] = m[9];
    out[8] = m[10];
    out[9] = m[12];
    out[10] = m[13];
    out[11] = m[14];
    return;
  }
  for (let column = 0; column < 4; column++) {
    const at = 16 * copy + 4 * column;
    const x = copies.matrices[at];
    const y = copies.matrices[at + 1];
    const z = copies.matrices[at + 2];
    for (let row = 0; row < 3; row++) {
      out[3 * column + row] = m[row] * x + m[4 + row] * y + m[8 + row] * z + (column === 3 ? m[12 + row] : 0);
    }
  }
}

/** Stores the centre and the radius of a sphere, under the three axes and the translation that start at `at`. */
export function storeSphere(
  { center, radius }: Pick<Geometry, 'center' | 'radius'>,
  m: Float64Array,
  at: number,
  out: Float64Array,
): void {
  let longest = 0;
  for (let i = 0; i < 3; i++) {
    out[i] = m[at + i] * center[0] + m[at + 3 + i] * center[1] + m[at + 6 + i] * center[2] + m[at + 9 + i];
    const axis = at + 3 * i;
    const squared = m[axis] * m[axis] + m[axis + 1] * m[axis + 1] + m[axis + 2] * m[axis + 2];
    if (squared > longest) longest = squared;
  }
  out[3] = radius * Math.sqrt(longest);
}
