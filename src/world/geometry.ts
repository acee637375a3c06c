import type { Words } from '../gpu/struct.js';
import type { MeshSource, TracedMesh } from '../bvh/accelerator.js';
import type { Vector } from './description.js';
import type { Pose, Rig } from './deform/rig.js';

/** Triangles in object space. A triangle's colour is packed by `packColor`. */
export interface GeometrySource extends MeshSource {
  /** `ATTRIBUTE_WORDS` a triangle. */
  attributes: Uint32Array<ArrayBuffer>;
  center: Vector;
  radius: number;
  /** Reads one part again, should it turn out to give off light. */
  readPart: (part: number) => PartTriangles;
  partTriangleCounts: readonly number[];
  /** Of a shape that comes and goes with the geometry. Its row takes the place of `colors`. */
  block?: Words;
  /** For a mesh that bones or morph targets move. The host keeps `pose` up to date. */
  figure?: { rig: Rig; pose: Pose };
}

export interface PartTriangles {
  /** Nine floats a triangle. */
  positions: Float32Array;
  /** Six floats a triangle. */
  uvs: Float32Array;
  colors: Uint32Array;
}

/** A geometry that the world holds. */
export interface Geometry extends Pick<GeometrySource, 'center' | 'radius' | 'readPart' | 'partTriangleCounts'> {
  mesh: TracedMesh;
  firstAttribute: number;
  isPosed: boolean;
  /** Where its `block` lies. */
  blockRow?: number;
}

const toByte = (value: number): number => Math.round(255 * Math.min(1, Math.max(0, value)));

/** As the shaders' `packColor`. */
export function packColor(r: number, g: number, b: number, alpha: number): number {
  return (
    (toByte(Math.sqrt(r)) | (toByte(Math.sqrt(g)) << 8) | (toByte(Math.sqrt(b)) << 16) | (toByte(alpha) << 24)) >>> 0
  );
}
