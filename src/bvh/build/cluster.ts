// Builds the bottom of a BVH: neighbours along a Morton curve are joined in one pass, as in Pantaleoni and Luebke 2010,
// "HLBVH". Joins that would make a poor box are skipped.
import { scratchArray } from '../../util/scratch.js';
import { areaOf, greatest, GRID_MAX, least, type BinaryBvh } from './binary-bvh.js';
import { BOX } from '../boxes.js';
import { CURVE_CELLS, SPREAD_BITS, KEY_BITS, sortByKeys } from './sort.js';

/** More items than this in one cell of the curve are sorted again on a curve of their own. */
const CROWDED_CELL = 32;
/**
 * A join may raise the summed area of the boxes that items are in by this factor: two equal halves of a sheet
 * double it. Less leaves more clusters to the slower builder, and more buries large triangles among small ones.
 */
const MAX_AREA_GROWTH = 3;

function centreBounds(grid: Int32Array, items: Int32Array): Int32Array {
  const bounds = Int32Array.of(GRID_MAX, GRID_MAX, GRID_MAX, 0, 0, 0);
  for (let i = 0; i < items.length; i++) {
    for (let axis = 0; axis < 3; axis++) {
      const centre = (grid[items[i] * BOX + axis] + grid[items[i] * BOX + axis + 3]) >> 1;
      if (centre < bounds[axis]) bounds[axis] = centre;
      if (centre > bounds[axis + 3]) bounds[axis + 3] = centre;
    }
  }
  return bounds;
}

/** Stores the Morton code of each item's centre within `bounds`. */
function storeKeys(grid: Int32Array, items: Int32Array, bounds: Int32Array, keys: Int32Array): void {
  const scale = CURVE_CELLS / (1 + Math.max(bounds[3] - bounds[0], bounds[4] - bounds[1], bounds[5] - bounds[2]));
  for (let i = 0; i < items.length; i++) {
    const at = items[i] * BOX;
    const x = SPREAD_BITS[((((grid[at] + grid[at + 3]) >> 1) - bounds[0]) * scale) | 0];
    const y = SPREAD_BITS[((((grid[at + 1] + grid[at + 4]) >> 1) - bounds[1]) * scale) | 0];
    const z = SPREAD_BITS[((((grid[at + 2] + grid[at + 5]) >> 1) - bounds[2]) * scale) | 0];
    keys[i] = (x << 2) | y | (z << 1);
  }
}

/**
 * Sorts `items`, and stores the length of the prefix that each one's Morton code shares with the next, plus `depth`.
 */
function sortAlongCurve(
  grid: Int32Array,
  items: Int32Array,
  bounds: Int32Array,
  commonPrefixes: Int32Array,
  depth: number,
): void {
  const last = items.length - 1;
  const beyond = commonPrefixes[last];
  const keys = commonPrefixes;
  storeKeys(grid, items, bounds, keys);
  sortByKeys(items, keys);
  const isSpread = keys[0] !== keys[last];
  for (let i = 0, cellStart = 0; i <= last; i++) {
    if (i < last && keys[i] === keys[i + 1]) {
      commonPrefixes[i] = depth + 32 + Math.clz32(i ^ (i + 1));
      continue;
    }
    commonPrefixes[i] = i < last ? depth + Math.clz32(keys[i] ^ keys[i + 1]) : beyond;
    if (i - cellStart >= CROWDED_CELL && isSpread) {
      const crowd = items.subarray(cellStart, i + 1);
      sortAlongCurve(
        grid,
        crowd,
        centreBounds(grid, crowd),
        commonPrefixes.subarray(cellStart, i + 1),
        depth + KEY_BITS + 2,
      );
    }
    cellStart = i + 1;
  }
}

function unionArea(grid: Int32Array, a: number, b: number): number {
  return areaOf(
    greatest(grid[a + 3], grid[b + 3]) - least(grid[a], grid[b]),
    greatest(grid[a + 4], grid[b + 4]) - least(grid[a + 1], grid[b + 1]),
    greatest(grid[a + 5], grid[b + 5]) - least(grid[a + 2], grid[b + 2]),
  );
}

/**
 * Joins the radix tree of the Morton codes bottom-up. Where a join is refused, the larger subtree becomes a cluster.
 */
function joinNeighbours(bvh: BinaryBvh, items: Int32Array, commonPrefixes: Int32Array, mostItems: number): Int32Array {
  const { counts, grid } = bvh;
  const waiting: number[] = [];
  // Both lists overwrite what has been read.
  let clusterCount = 0;
  let height = 0;
  for (let i = 0; i < items.length; i++) {
    const shared = commonPrefixes[i];
    let node = items[i];
    for (; height > 0 && commonPrefixes[height - 1] > shared; height--) {
      const other = waiting[height - 1];
      const area = bvh.area(node);
      const otherArea = bvh.area(other);
      const count = counts[node] + counts[other];
      const allowed = MAX_AREA_GROWTH * (area * counts[node] + otherArea * counts[other]);
      if (count <= mostItems && unionArea(grid, node * BOX, other * BOX) * count <= allowed) {
        node = bvh.join(other, node);
      } else {
        items[clusterCount++] = area > otherArea ? node : other;
        node = area > otherArea ? other : node;
      }
    }
    waiting[height] = node;
    commonPrefixes[height++] = shared;
  }
  items[clusterCount++] = waiting[0];
  return items.subarray(0, clusterCount);
}

/** Joins the BVH's items into subtrees of up to `mostItems`, and returns their roots. */
export function clusterItems(bvh: BinaryBvh, mostItems: number): Int32Array {
  const items = scratchArray(Int32Array, bvh.itemCount);
  for (let i = 0; i < items.length; i++) items[i] = i;
  if (mostItems < 2) return items;
  const commonPrefixes = scratchArray(Int32Array, items.length);
  sortAlongCurve(bvh.grid, items, Int32Array.of(0, 0, 0, GRID_MAX, GRID_MAX, GRID_MAX), commonPrefixes, 0);
  return joinNeighbours(bvh, items, commonPrefixes, mostItems);
}
