// Builds the top of a BVH by a full sweep of the surface area heuristic. The lists are sorted once, and stay sorted
// through each split.
import { scratchArray } from '../../util/scratch.js';
import { areaOf, greatest, GRID_MAX, least, type BinaryBvh } from './binary-bvh.js';
import { BOX } from '../boxes.js';
import { sortByKeys } from './sort.js';

/** Each subtree takes this many integers: its box, its count of items, and padding. */
const STRIDE = 8;
/** Among boxes that coincide every plane costs the same. This favours the median, which keeps the tree shallow. */
const MEDIAN_BIAS = 0.999999;

function sortedByCentre(subtrees: Int32Array, axis: number): Int32Array {
  const list = scratchArray(Int32Array, subtrees.length / STRIDE);
  const centres = scratchArray(Int32Array, list.length);
  for (let i = 0; i < list.length; i++) {
    list[i] = i;
    centres[i] = (subtrees[i * STRIDE + axis] + subtrees[i * STRIDE + axis + 3]) >> 1;
  }
  sortByKeys(list, centres);
  return list;
}

class Splitter {
  readonly #bvh: BinaryBvh;
  readonly #roots: Int32Array;
  readonly #subtrees: Int32Array;
  /** For each axis, the subtrees sorted by their centres. A node's range holds the same subtrees in all three lists. */
  readonly #lists: Int32Array[];
  readonly #leftCosts: Float64Array;
  readonly #rightCosts: Float64Array;
  readonly #isRight: Uint8Array;
  readonly #spare: Int32Array;

  constructor(bvh: BinaryBvh, roots: Int32Array) {
    const subtrees = scratchArray(Int32Array, roots.length * STRIDE);
    for (let i = 0; i < roots.length; i++) {
      for (let k = 0; k < BOX; k++) subtrees[i * STRIDE + k] = bvh.grid[roots[i] * BOX + k];
      subtrees[i * STRIDE + BOX] = bvh.counts[roots[i]];
    }
    this.#bvh = bvh;
    this.#roots = roots;
    this.#subtrees = subtrees;
    this.#lists = [0, 1, 2].map((axis) => sortedByCentre(subtrees, axis));
    this.#leftCosts = scratchArray(Float64Array, roots.length);
    this.#rightCosts = scratchArray(Float64Array, roots.length);
    this.#isRight = scratchArray(Uint8Array, roots.length);
    this.#spare = scratchArray(Int32Array, roots.length);
  }

  join(start: number, end: number): number {
    if (end - start === 1) return this.#roots[this.#lists[0][start]];
    const middle = end - start === 2 ? start + 1 : this.#split(start, end);
    return this.#bvh.join(this.join(start, middle), this.join(middle, end));
  }

  /** Partitions a range at its best plane, and returns where the second half starts. */
  #split(start: number, end: number): number {
    const leftCosts = this.#leftCosts;
    const rightCosts = this.#rightCosts;
    const median = (start + end) >> 1;
    let bestAxis = 0;
    let bestMiddle = median;
    let best = Infinity;
    for (let axis = 0; axis < 3; axis++) {
      const lastLeft = sweep(this.#subtrees, this.#lists[axis], start, end - 2, best, leftCosts);
      const firstRight = sweep(this.#subtrees, this.#lists[axis], end - 1, start + 1, best, rightCosts);
      for (let middle = firstRight; middle <= lastLeft + 1; middle++) {
        const cost = (leftCosts[middle - 1] + rightCosts[middle]) * (middle === median ? MEDIAN_BIAS : 1);
        if (cost < best) {
          best = cost;
          bestAxis = axis;
          bestMiddle = middle;
        }
      }
    }
    this.#partition(start, bestMiddle, end, bestAxis);
    return bestMiddle;
  }

  #partition(start: number, middle: number, end: number, axis: number): void {
    const isRight = this.#isRight;
    const spare = this.#spare;
    const chosen = this.#lists[axis];
    for (let i = start; i < end; i++) isRight[chosen[i]] = i < middle ? 0 : 1;
    for (let other = 1; other < 3; other++) {
      const list = this.#lists[(axis + other) % 3];
      let left = start;
      let right = 0;
      for (let i = start; i < end; i++) {
        // The index is written to both sides and kept on one, which needs no branch.
        const index = list[i];
        list[left] = spare[right] = index;
        left += 1 - isRight[index];
        right += isRight[index];
      }
      for (let i = 0; i < right; i++) list[middle + i] = spare[i];
    }
  }
}

/**
 * Grows a box over `list` from the place `first` to `last`, storing its cost at each, and stops early once that
 * passes `limit`. Returns the last place stored.
 */
function sweep(
  subtrees: Int32Array,
  list: Int32Array,
  first: number,
  last: number,
  limit: number,
  costs: Float64Array,
): number {
  const step = first < last ? 1 : -1;
  let minX = GRID_MAX | 0;
  let minY = minX;
  let minZ = minX;
  let maxX = 0;
  let maxY = 0;
  let maxZ = 0;
  let items = 0;
  for (let i = first; ; i += step) {
    const at = (list[i] * STRIDE) | 0;
    minX = least(minX, subtrees[at]);
    minY = least(minY, subtrees[at + 1]);
    minZ = least(minZ, subtrees[at + 2]);
    maxX = greatest(maxX, subtrees[at + 3]);
    maxY = greatest(maxY, subtrees[at + 4]);
    maxZ = greatest(maxZ, subtrees[at + 5]);
    items += subtrees[at + BOX];
    const cost = areaOf(maxX - minX, maxY - minY, maxZ - minZ) * items;
    costs[i] = cost;
    if (i === last || cost > limit) return i;
  }
}

/** Joins subtrees into one, and returns its root. */
export function joinSubtrees(bvh: BinaryBvh, roots: Int32Array): number {
  return roots.length === 1 ? roots[0] : new Splitter(bvh, roots).join(0, roots.length);
}
