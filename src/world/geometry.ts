import type { MeshSource, TracedMesh } from '../bvh/accelerator.js';
import type { Words } from '../gpu/struct.js';
import type { Pose, Rig } from './deform/rig.js';
import type { Vector } from './description.js';
import type { Instance } from './instances/instance.js';

/** Triangles in object space. A triangle's colour is packed by `packColor`. */
export interface GeometrySource extends MeshSource {
  /** `ATTRIBUTE_WORDS` a triangle, and for a mesh with second attributes as many again after those. */
  attributes: Uint32Array<ArrayBuffer>;
  /** Reads one part again, should it turn out to give off light. */
  readPart: (part: number) => PartTriangles;
  partTriangleCounts: readonly number[];
  /** The voxels of an impostor. The row that they are stored in takes the place of `colors`. */
  block?: Words;
  /** For a mesh that bones or morph targets move: its rig, and the pose that `positions` are in. */
  deformation?: { rig: Rig; pose: Pose };
}

export interface PartTriangles {
  /** Nine floats a triangle. */
  positions: Float32Array;
  /** Six floats a triangle. */
  uvs: Float32Array;
  colors: Uint32Array;
}

/** A geometry that the world holds. A host holds it as a handle, and reads nothing. */
export interface Geometry extends Pick<GeometrySource, 'readPart' | 'partTriangleCounts'> {
  /** Its bounding sphere, once it is built. */
  center: Vector;
  radius: number;
  mesh: TracedMesh;
  readonly firstAttribute: number;
  /** How many records after its attributes a triangle's second ones are, or 0 if it has none. */
  readonly secondOffset: number;
  readonly isDeformable: boolean;
  /** The row in which its `block` is stored. */
  readonly blockRow?: number;
  readonly instances: Set<Instance>;
}

const toByte = (value: number): number => Math.round(255 * Math.min(1, Math.max(0, value)));

/** Packs a colour as the shaders' `packColor` does. */
export function packColor(r: number, g: number, b: number, alpha: number): number {
  return (
    (toByte(Math.sqrt(r)) | (toByte(Math.sqrt(g)) << 8) | (toByte(Math.sqrt(b)) << 16) | (toByte(alpha) << 24)) >>> 0
  );
}

export const packTint = (tints: ArrayLike<number>, copy: number): number =>
  packColor(tints[3 * copy], tints[3 * copy + 1], tints[3 * copy + 2], 1);
