// The bottom of a tree: Meister and Bittner 2018, "Parallel Locally-Ordered Clustering for Bounding Volume
// Hierarchy Construction".
import { areaOf, greatest, GRID_MAX, least, type BinaryTree } from './binary-tree.js';
import { BOX } from './boxes.js';
import { sortedIndices } from './sort.js';

/** How far along the curve a cluster looks for a partner. Farther makes a better tree, and takes longer. */
const SEARCH_RADIUS = 4;
/** Clustering ends when a round joins less than this share: more such rounds would take quadratic time. */
const LEAST_JOINED = 1 / 32;
/** Among equal areas, fixed neighbours win by this factor. Without it each would choose the next, and none agree. */
const TIE_BREAK = 0.999999;
/** More items than this in one cell of the curve are sorted again on a curve of their own. */
const CROWDED_CELL = 32;

const CURVE_CELLS = 1024;
/** Each number's bits, spread out to every third place. */
const SPREAD_BITS = Int32Array.from({ length: CURVE_CELLS }, (_, cell) => parseInt(cell.toString(2), 8));

/** The centres' places on a Morton curve through their own bounds; nothing if they all coincide. */
function curveKeys(grid: Int32Array, items: Int32Array): Int32Array | undefined {
  const low = new Int32Array(3).fill(GRID_MAX);
  const high = new Int32Array(3);
  for (let i = 0; i < items.length; i++) {
    for (let axis = 0; axis < 3; axis++) {
      const centre = (grid[items[i] * BOX + axis] + grid[items[i] * BOX + axis + 3]) >> 1;
      if (centre < low[axis]) low[axis] = centre;
      if (centre > high[axis]) high[axis] = centre;
    }
  }
  const extent = Math.max(high[0] - low[0], high[1] - low[1], high[2] - low[2]);
  return extent > 0 ? spreadKeys(grid, items, low, CURVE_CELLS / (extent + 1)) : undefined;
}

function spreadKeys(grid: Int32Array, items: Int32Array, low: Int32Array, scale: number): Int32Array {
  const keys = new Int32Array(items.length);
  for (let i = 0; i < items.length; i++) {
    for (let axis = 0; axis < 3; axis++) {
      const centre = (grid[items[i] * BOX + axis] + grid[items[i] * BOX + axis + 3]) >> 1;
      keys[i] |= SPREAD_BITS[((centre - low[axis]) * scale) | 0] << axis;
    }
  }
  return keys;
}

function sortAlongCurve(grid: Int32Array, items: Int32Array): void {
  const keys = curveKeys(grid, items);
  if (!keys) return;
  const order = sortedIndices(keys);
  const unsorted = items.slice();
  let cellStart = 0;
  for (let i = 0; i < items.length; i++) {
    items[i] = unsorted[order[i]];
    if (i + 1 < items.length && keys[order[i + 1]] === keys[order[i]]) continue;
    if (i - cellStart >= CROWDED_CELL) sortAlongCurve(grid, items.subarray(cellStart, i + 1));
    cellStart = i + 1;
  }
}

/** For each cluster, the place of the neighbour with which it makes the smallest box. */
function findPartners(grid: Int32Array, clusters: Int32Array, partners: Int32Array, areas: Float64Array): void {
  const count = clusters.length;
  areas.fill(Infinity, 0, count);
  for (let i = 0; i < count - 1; i++) {
    const a = (clusters[i] * BOX) | 0;
    const minX = grid[a];
    const minY = grid[a + 1];
    const minZ = grid[a + 2];
    const maxX = grid[a + 3];
    const maxY = grid[a + 4];
    const maxZ = grid[a + 5];
    const last = Math.min(count - 1, i + SEARCH_RADIUS);
    let best = areas[i];
    let partner = partners[i];
    for (let j = i + 1; j <= last; j++) {
      const b = (clusters[j] * BOX) | 0;
      const x = (greatest(maxX, grid[b + 3]) - least(minX, grid[b])) | 0;
      const y = (greatest(maxY, grid[b + 4]) - least(minY, grid[b + 1])) | 0;
      const z = (greatest(maxZ, grid[b + 5]) - least(minZ, grid[b + 2])) | 0;
      const area = areaOf(x, y, z) * (j === (i ^ 1) ? TIE_BREAK : 1);
      if (area < best) {
        best = area;
        partner = j;
      }
      if (area < areas[j]) {
        areas[j] = area;
        partners[j] = i;
      }
    }
    partners[i] = partner;
  }
}

/** Joins the clusters that chose each other, and returns how many are left. */
function joinPartners(tree: BinaryTree, clusters: Int32Array, partners: Int32Array): number {
  let count = 0;
  for (let i = 0; i < clusters.length; i++) {
    const partner = partners[i];
    if (partners[partner] !== i) clusters[count++] = clusters[i];
    else if (i < partner) clusters[count++] = tree.join(clusters[i], clusters[partner]);
  }
  return count;
}

/** Joins the tree's items into about `target` subtrees, and returns their roots. */
export function clusterItems(tree: BinaryTree, target: number): Int32Array {
  let clusters = new Int32Array(tree.itemCount);
  for (let i = 0; i < clusters.length; i++) clusters[i] = i;
  if (clusters.length <= target) return clusters;
  sortAlongCurve(tree.grid, clusters);
  const partners = new Int32Array(clusters.length);
  const areas = new Float64Array(clusters.length);
  for (let joined = 1; clusters.length > target && joined >= LEAST_JOINED;) {
    findPartners(tree.grid, clusters, partners, areas);
    const count = joinPartners(tree, clusters, partners);
    joined = 1 - count / clusters.length;
    clusters = clusters.subarray(0, count);
  }
  return clusters;
}
