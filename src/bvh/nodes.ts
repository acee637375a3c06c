import type { Words } from '../gpu/struct.js';
import { BOX } from './boxes.js';
import { RECORD_VECTORS } from './layout.gen.js';
import { nodeBox, WIDTH, type WideBvh } from './build/wide-bvh.js';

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
/** The bits of each integer as a half float. None is subnormal, which a GPU may flush to zero. */
const HALF_BITS = Uint16Array.from({ length: MAX_CELLS + 1 }, (_, value) => {
  const exponent = 31 - Math.clz32(value);
  return value === 0 ? 0 : ((exponent + 14) << 10) + ((value << 10) >> exponent);
});

const bounds = new Float32Array(BOX);

/** Stores a node's boxes as centres and half sizes on a grid of its own, rounded outward. */
export function encodeBoxes(bvh: WideBvh, node: number, { f32, u32 }: Words, at: number): void {
  const { boxes } = bvh;
  nodeBox(bvh, node, bounds, 0);
  if (!(bounds[0] <= bounds[3])) bounds.fill(0);
  let reach = LEAST_REACH;
  for (let axis = 0; axis < 3; axis++) {
    f32[at + axis] = (bounds[axis] + bounds[axis + 3]) / 2;
    reach = Math.max(reach, f32[at + axis] - bounds[axis], bounds[axis + 3] - f32[at + axis]);
  }
  f32[at + 3] = reach / REACH_CELLS;
  const cellsPerUnit = 1 / f32[at + 3];
  for (let axis = 0; axis < 3; axis++) {
    const origin = f32[at + axis];
    for (let child = 0; child < WIDTH; child++) {
      const from = (node * WIDTH + child) * BOX + axis;
      // An unused slot gets a negative half size, which no ray can hit.
      let centreBits = 0;
      let halfSizeBits = HALF_SIGN | HALF_BITS[MAX_CELLS];
      if (boxes[from] <= boxes[from + 3]) {
        const middle = ((boxes[from] + boxes[from + 3]) / 2 - origin) * cellsPerUnit;
        const centre = Math.floor(middle + 0.5) | 0;
        const halfSize = ((boxes[from + 3] - boxes[from]) / 2) * cellsPerUnit + Math.abs(middle - centre);
        centreBits = ((centre >> 31) & HALF_SIGN) | HALF_BITS[Math.abs(centre)];
        halfSizeBits = HALF_BITS[(halfSize + CELL_MARGIN + 1) | 0];
      }
      const word = at + 4 * (axis + 1) + (child >> 1);
      u32[word] = child & 1 ? u32[word] | (centreBits << 16) : centreBits;
      u32[word + 2] = child & 1 ? u32[word + 2] | (halfSizeBits << 16) : halfSizeBits;
    }
  }
}
