import type { Geometry } from '../geometry.js';
import type { InstanceDescription } from '../description.js';

/** A description's instances in the world. */
export class Batch {
  /** The version that its slots hold, or NaN if they must be written again; and the last version read. */
  version = NaN;
  editedVersion = NaN;
  /** Each copy's slot in the accelerator. */
  readonly slots: number[] = [];
  /** As last placed. */
  geometry: Geometry | undefined;
  materials: InstanceDescription['materials'] | undefined;
  /** Its copies lie side by side, as the pieces of a wall do. */
  isPacked = false;
  isQueued = false;
  isRemoved = false;
  /** When the host's list last held it. */
  listedAt = 0;

  constructor(readonly description: InstanceDescription) {}
}

export const copyCount = ({ copies }: InstanceDescription): number => copies?.count ?? 1;

/** Stores a copy's three axes and translation in the world. */
export function storeCopyMatrix(description: InstanceDescription, copy: number, out: Float64Array): void {
  const { world_from_object: m, copies } = description;
  for (let column = 0; column < 4; column++) {
    if (!copies) {
      for (let row = 0; row < 3; row++) out[3 * column + row] = m[4 * column + row];
      continue;
    }
    const at = 16 * copy + 4 * column;
    const x = copies.matrices[at];
    const y = copies.matrices[at + 1];
    const z = copies.matrices[at + 2];
    for (let row = 0; row < 3; row++) {
      out[3 * column + row] = m[row] * x + m[4 + row] * y + m[8 + row] * z + (column === 3 ? m[12 + row] : 0);
    }
  }
}

/** Stores the centre and radius of a geometry under the three axes and translation from `at`. */
export function storeSphere({ center, radius }: Geometry, m: Float64Array, at: number, out: Float64Array): void {
  let longest = 0;
  for (let i = 0; i < 3; i++) {
    out[i] = m[at + i] * center[0] + m[at + 3 + i] * center[1] + m[at + 6 + i] * center[2] + m[at + 9 + i];
    const axis = at + 3 * i;
    const squared = m[axis] * m[axis] + m[axis + 1] * m[axis + 1] + m[axis + 2] * m[axis + 2];
    if (squared > longest) longest = squared;
  }
  out[3] = radius * Math.sqrt(longest);
}
