import type { Words } from '../gpu/struct.js';
import { BOX, greater, lesser } from './boxes.js';
import { RECORD_VECTORS } from './layout.gen.js';
import { WIDTH } from './build/wide-bvh.js';

export const RECORD_WORDS = 4 * RECORD_VECTORS;
export const RECORD_BYTES = 4 * RECORD_WORDS;
/** The word at which a record's last vector starts. In a node, that vector holds the child pointers. */
export const LAST_VECTOR = RECORD_WORDS - 4;

/** Half floats hold every integer up to this. */
const MAX_CELLS = 2048;
/** A node's farthest side is this many grid cells from its origin, which leaves room for rounding outward. */
const REACH_CELLS = MAX_CELLS - 4;
/** Every box grows by this share of a cell, which covers the rounding of the shader's box test. */
const CELL_MARGIN = 1 / 16;
/** This lower limit keeps the cell size of a node with no extent from being subnormal. */
const LEAST_REACH = 1e-30;
const HALF_SIGN = 0x8000;
/** The bits of each integer from -MAX_CELLS up, as a half float. None is subnormal, which a GPU may flush to zero. */
const HALF_BITS = Uint16Array.from({ length: 2 * MAX_CELLS + 1 }, (_, index) => {
  const size = Math.abs(index - MAX_CELLS);
  const exponent = 31 - Math.clz32(size);
  return size === 0 ? 0 : (index < MAX_CELLS ? HALF_SIGN : 0) + ((exponent + 14) << 10) + ((size << 10) >> exponent);
});
/** An unused slot gets a negative half size, which no ray can hit. */
const UNUSED_SPAN = HALF_BITS[0] << 16;

/** A box along one axis, in a node's grid cells: its centre in the low half, and its half size in the high one. */
function encodeSpan(least: number, greatest: number, origin: number, cellsPerUnit: number): number {
  if (!(least <= greatest)) return UNUSED_SPAN;
  const middle = ((least + greatest) / 2 - origin) * cellsPerUnit + MAX_CELLS;
  const centre = (middle + 0.5) | 0;
  const halfSize = ((greatest - least) / 2) * cellsPerUnit + Math.abs(middle - centre);
  return HALF_BITS[centre] | (HALF_BITS[(halfSize + (CELL_MARGIN + 1 + MAX_CELLS)) | 0] << 16);
}

const bounds = new Float32Array(BOX);

/**
 * Stores the boxes in a node's slots as centres and half sizes on a grid of its own, rounded outward. Returns the box of
 * them all, which is valid until the next call.
 */
export function encodeBoxes(boxes: Float32Array, node: number, { f32, u32 }: Words, at: number): Float32Array {
  const first = (node * WIDTH * BOX) | 0;
  let reach = LEAST_REACH;
  for (let axis = 0; axis < 3; axis++) {
    const i = first + axis;
    const least = lesser(lesser(boxes[i], boxes[i + 6]), lesser(boxes[i + 12], boxes[i + 18]));
    const greatest = greater(greater(boxes[i + 3], boxes[i + 9]), greater(boxes[i + 15], boxes[i + 21]));
    bounds[axis] = least;
    bounds[axis + 3] = greatest;
    const origin = least <= greatest ? Math.fround((least + greatest) / 2) : 0;
    f32[at + axis] = origin;
    if (least <= greatest) reach = greater(reach, (greatest - least) / 2 + Math.abs((least + greatest) / 2 - origin));
  }
  f32[at + 3] = reach / REACH_CELLS;
  const cellsPerUnit = 1 / f32[at + 3];
  for (let axis = 0; axis < 3; axis++) {
    const origin = f32[at + axis];
    const i = first + axis;
    const a = encodeSpan(boxes[i], boxes[i + 3], origin, cellsPerUnit);
    const b = encodeSpan(boxes[i + 6], boxes[i + 9], origin, cellsPerUnit);
    const c = encodeSpan(boxes[i + 12], boxes[i + 15], origin, cellsPerUnit);
    const d = encodeSpan(boxes[i + 18], boxes[i + 21], origin, cellsPerUnit);
    const to = at + 4 * axis + 4;
    u32[to] = (a & 0xffff) | (b << 16);
    u32[to + 1] = (c & 0xffff) | (d << 16);
    u32[to + 2] = (a >>> 16) | (b & ~0xffff);
    u32[to + 3] = (c >>> 16) | (d & ~0xffff);
  }
  return bounds;
}
