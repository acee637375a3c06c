import { scratchArray } from '../../util/scratch.js';
import { BOX } from '../boxes.js';
import { KEY_BITS } from './sort.js';

/** The greatest coordinate on the builders' grid. */
export const GRID_MAX = 2 ** KEY_BITS - 1;

/** These two are branchless on integers, since a builder's branches are mostly mispredicted. */
export const least = (a: number, b: number): number => (a + (((b - a) | 0) & ((b - a) >> 31))) | 0;
export const greatest = (a: number, b: number): number => (a - (((a - b) | 0) & ((a - b) >> 31))) | 0;

/** Half the surface area of a box with these sides. Half a cell is added, so that it is never zero and ties break. */
export function areaOf(x: number, y: number, z: number): number {
  return (x + 0.5) * (y + 0.5 + (z + 0.5)) + (y + 0.5) * (z + 0.5);
}

/** A binary BVH that is built by joining subtrees. The nodes below `itemCount` are the items. */
export class BinaryBvh {
  readonly itemCount: number;
  /** Each node's box, on a grid of integers. It guides the builders, and is not exact enough for rays. */
  readonly grid: Int32Array;
  readonly left: Int32Array;
  readonly right: Int32Array;
  /** The count of items under each node. */
  readonly counts: Int32Array;
  #nodeCount: number;

  /** `bounds` holds all of `boxes`. */
  constructor(boxes: Float32Array, bounds: Float32Array) {
    this.#nodeCount = this.itemCount = boxes.length / BOX;
    this.grid = scratchArray(Int32Array, 2 * boxes.length);
    this.left = scratchArray(Int32Array, 2 * this.itemCount);
    this.right = scratchArray(Int32Array, 2 * this.itemCount);
    this.counts = scratchArray(Int32Array, 2 * this.itemCount).fill(1);
    snapToGrid(boxes, bounds, this.grid);
  }

  /** Makes two nodes the children of a new one, or of `node`, and returns that. */
  join(a: number, b: number, node: number = this.#nodeCount++): number {
    const { grid } = this;
    for (let i = 0; i < 3; i++) {
      grid[node * BOX + i] = least(grid[a * BOX + i], grid[b * BOX + i]);
      grid[node * BOX + i + 3] = greatest(grid[a * BOX + i + 3], grid[b * BOX + i + 3]);
    }
    this.left[node] = a;
    this.right[node] = b;
    this.counts[node] = this.counts[a] + this.counts[b];
    return node;
  }

  area(node: number): number {
    const { grid } = this;
    const at = node * BOX;
    return areaOf(grid[at + 3] - grid[at], grid[at + 4] - grid[at + 1], grid[at + 5] - grid[at + 2]);
  }

  /** Rejoins the items under `root`, in their order, so that every node splits its own in half. */
  balance(root: number): void {
    const items: number[] = [];
    const spare: number[] = [];
    const stack = [root];
    for (let node = stack.pop(); node !== undefined; node = stack.pop()) {
      (node < this.itemCount ? items : spare).push(node);
      if (node >= this.itemCount) stack.push(this.right[node], this.left[node]);
    }
    // The root was listed first and is joined last, so it stays the root.
    const joinRun = (start: number, end: number): number => {
      const middle = (start + end) >> 1;
      return end - start === 1 ? items[start] : this.join(joinRun(start, middle), joinRun(middle, end), spare.pop());
    };
    joinRun(0, items.length);
  }
}

function snapToGrid(boxes: Float32Array, bounds: Float32Array, grid: Int32Array): void {
  const [x, y, z] = bounds;
  const scale = GRID_MAX / Math.max(bounds[3] - x, bounds[4] - y, bounds[5] - z);
  for (let at = 0; at < boxes.length; at += 3) {
    grid[at] = (boxes[at] - x) * scale;
    grid[at + 1] = (boxes[at + 1] - y) * scale;
    grid[at + 2] = (boxes[at + 2] - z) * scale;
  }
}
