import type { Words } from '../gpu/struct.js';
import { BOX } from './boxes.js';
import { POINTER_NONE } from './layout.gen.js';
import { nodeBox, WIDTH, type Tree } from './tree.js';

export const RECORD_WORDS = 16;
export const RECORD_BYTES = 4 * RECORD_WORDS;
/** Where a record's last vector starts: in a node, the pointers to its children. */
export const LAST_VECTOR = 12;

const CELLS = 255;
/** Every plane is moved out by this share of a cell, which covers the rounding of the shader's box test. */
const CELL_MARGIN = 1 / 64;
/** The least cell, as a share of the node's longest side, so that a flat node has a margin too. */
const LEAST_CELL = 2 ** -16;
/** Two units in the last place of a 32-bit float. */
const FLOAT_SLACK = 2 ** -22;

const bounds = new Float32Array(BOX);

/**
 * Stores a node's boxes as bytes on a grid of its own, rounded outward (Ylitie, Karras and Laine 2017,
 * "Efficient Incoherent Ray Traversal on GPUs Through Compressed Wide BVHs").
 */
export function encodeBoxes(tree: Tree, node: number, { f32, u32 }: Words, at: number): void {
  const { boxes } = tree;
  nodeBox(tree, node, bounds, 0);
  const leastCell = LEAST_CELL * Math.max(bounds[3] - bounds[0], bounds[4] - bounds[1], bounds[5] - bounds[2]);
  for (let axis = 0; axis < 3; axis++) {
    const margin = 2 * CELL_MARGIN * Math.max(leastCell, (bounds[axis + 3] - bounds[axis]) / CELLS);
    const corner = Math.fround(bounds[axis] - margin - Math.abs(bounds[axis]) * FLOAT_SLACK);
    const cell = Math.fround(Math.max(leastCell, (bounds[axis + 3] - corner) / (CELLS - 2 * CELL_MARGIN)));
    let low = 0;
    let high = 0;
    for (let child = 0; child < WIDTH; child++) {
      const from = (node * WIDTH + child) * BOX + axis;
      // An unused slot's infinite bounds clamp to a box that is inside out.
      low |= clampToGrid(Math.floor((boxes[from] - corner) / cell - CELL_MARGIN)) << (8 * child);
      high |= clampToGrid(Math.ceil((boxes[from + 3] - corner) / cell + CELL_MARGIN)) << (8 * child);
    }
    f32[at + axis] = corner;
    f32[at + 3 + axis] = cell;
    u32[at + 6 + 2 * axis] = low;
    u32[at + 7 + 2 * axis] = high;
  }
}

function clampToGrid(cells: number): number {
  return cells < 0 ? 0 : cells > CELLS ? CELLS : cells;
}

/** Stores a node's pointers, given those to a leaf and to a node of the tree. */
export function encodePointers(
  tree: Tree,
  node: number,
  { u32 }: Words,
  at: number,
  pointers: { leaf(start: number, size: number): number; node(index: number): number },
): void {
  for (let child = 0; child < WIDTH; child++) {
    const target = tree.targets[node * WIDTH + child];
    const size = tree.leafSizes[node * WIDTH + child];
    u32[at + LAST_VECTOR + child] =
      size > 0 ? pointers.leaf(target, size) : target > 0 ? pointers.node(target) : POINTER_NONE;
  }
}
