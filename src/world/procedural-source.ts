import { SHAPE_PART } from '../bvh/procedural/shapes.gen.js';
import { ATTRIBUTE_WORDS, packTriangleNormals } from './attributes.js';
import type { GeometrySource } from './geometry.js';

/** The triangle's UVs, which turn a hit's coordinates into its own. A terrain's v runs against z, as a plane's does. */
const UVS = { terrain: [0, 1, 1, 1, 0, 0], impostor: [0, 0, 1, 0, 0, 1] };
/** Any normals will do: they only say that the shape is smooth, and its hits bring their own. */
const NORMALS = [0, 1, 0, 0, 1, 0, 0, 1, 0];

/**
 * The one triangle that stands for the shape at `row` of the shape store, from corner to corner of `box`.
 * Its parts have no triangles to sample as lights.
 */
export function proceduralSource(
  kind: keyof typeof UVS,
  row: number,
  box: readonly number[],
  partCount = 1,
): GeometrySource {
  const attributes = new Uint32Array(ATTRIBUTE_WORDS);
  new Float32Array(attributes.buffer).set(UVS[kind]);
  packTriangleNormals(attributes, 0, NORMALS);
  return {
    positions: Float32Array.of(...box, box[3], box[1], box[2]),
    parts: Uint16Array.of(SHAPE_PART),
    colors: Uint32Array.of(row),
    attributes,
    partTriangleCounts: Array.from({ length: partCount }, () => 0),
    readPart: () => ({ positions: new Float32Array(0), uvs: new Float32Array(0), colors: new Uint32Array(0) }),
  };
}
