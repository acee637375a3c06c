import { BOX, boxArea } from '../boxes.js';
import type { ItemBoxes } from '../build/groups.js';
import { presplit, type Pieces } from '../build/presplit.js';
import { buildBvh, WIDTH, type WideBvh } from '../build/wide-bvh.js';
import { MESH_LEVELS } from '../layout.gen.js';
import { filtered, pairTriangles, storeTriangleBox } from './triangles.js';

/** Smaller leaves save triangle tests, and cost nodes: memory, build time and box tests. */
export const LEAF_SIZE = 3;
/** Splitting may add this share to the count of triangles. Most of its gain comes from the first few cuts. */
const EXTRA_PIECES = 0.02;
/** Only a triangle whose box has this many times the mean area is worth splitting. */
const LARGE_AREA = 8;
/** A larger mesh is clustered first, which saves a third of the build's time and costs rays a fifteenth more steps. */
const MAX_SWEPT_TRIANGLES = 500_000;

/** A BLAS in which a triangle may lie in several leaves, each time as another piece. */
export interface SplitBvh extends WideBvh {
  /** A leaf with pieces is followed in `order` by their cells, each as `~piece`. */
  pieces?: Pieces;
  /** For each place in `order` that holds a piece, how many places later its cell comes. */
  cellOffsets?: Uint8Array;
}

function largeTriangles(positions: Float32Array, triangles: Uint32Array): Uint32Array {
  const box = new Float32Array(BOX);
  const areas = new Float32Array(triangles.length);
  let total = 0;
  for (let i = 0; i < triangles.length; i++) {
    storeTriangleBox(positions, triangles[i], box, 0);
    areas[i] = boxArea(box, 0);
    total += areas[i];
  }
  return filtered(triangles, (i) => areas[i] > (LARGE_AREA * total) / triangles.length);
}

/** `bvh` is over the whole triangles and then the pieces. */
export function withCells(bvh: WideBvh, pieces: Pieces): SplitBvh {
  const { whole, triangles } = pieces;
  const order = new Int32Array(bvh.order.length + triangles.length);
  const cellOffsets = new Uint8Array(order.length);
  let next = 0;
  for (let slot = 0; slot < bvh.nodeCount * WIDTH; slot++) {
    const size = bvh.leafSizes[slot];
    if (size === 0) continue;
    const first = next;
    next += size;
    for (let i = 0; i < size; i++) {
      const item = bvh.order[bvh.targets[slot] + i];
      const piece = item - whole.length;
      order[first + i] = piece < 0 ? whole[item] : triangles[piece];
      if (piece < 0) continue;
      cellOffsets[first + i] = next - (first + i);
      order[next++] = ~piece;
    }
    bvh.targets[slot] = first;
  }
  return { ...bvh, order, pieces, cellOffsets };
}

/**
 * Returns the boxes that a BLAS is built over. Their items are the whole triangles, and then the pieces. A mesh that
 * deforms is refitted from whole triangles, so none of its are split.
 */
export function boundTriangles(
  positions: Float32Array,
  hittable: Uint32Array,
  deforms: boolean,
): ItemBoxes & { pieces: Pieces } {
  const candidates = deforms ? new Uint32Array(0) : largeTriangles(positions, hittable);
  const pieces = presplit(positions, hittable, candidates, Math.floor(EXTRA_PIECES * hittable.length));
  const pairs = pairTriangles(positions, pieces.whole);
  const pairCount = pairs.boxes.length / BOX;
  const boxes = new Float32Array(pairs.boxes.length + pieces.boxes.length);
  boxes.set(pairs.boxes);
  boxes.set(pieces.boxes, pairs.boxes.length);
  const firsts = new Int32Array(pairCount + pieces.triangles.length + 1);
  firsts.set(pairs.firsts.subarray(0, pairCount));
  for (let i = pairCount; i < firsts.length; i++) firsts[i] = pieces.whole.length + i - pairCount;
  return { boxes, firsts, pieces };
}

/** Builds the BVH of a mesh of `triangleCount` triangles, or a subtree of it that starts `depth` levels under the root. */
export function buildOverTriangles({ boxes, firsts }: ItemBoxes, triangleCount: number, depth: number): WideBvh {
  const clusterSize = triangleCount > MAX_SWEPT_TRIANGLES ? undefined : 1;
  return buildBvh(boxes, { leafSize: LEAF_SIZE, levels: MESH_LEVELS - depth, firsts, clusterSize });
}
