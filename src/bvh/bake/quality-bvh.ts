import { BOX } from '../boxes.js';
import { MESH_LEVELS } from '../layout.gen.js';
import { LEAF_SIZE } from '../blas/fast-bvh.js';
import { buildBvh, WIDTH, type WideBvh } from '../build/wide-bvh.js';
import { hittableTriangles, storeTriangleBox } from '../blas/triangles.js';
import { presplit } from '../build/presplit.js';

/** Splitting may add this share to the count of triangles. Each piece takes as much GPU memory as a triangle. */
const EXTRA_PIECES = 0.2;

/**
 * Builds a BLAS slowly, so that it is quicker to trace. Its `order` holds triangle indices, some of them in several
 * leaves. Returns nothing if no triangle can be hit.
 */
export function buildQualityBlas(positions: Float32Array, mayCut: (triangle: number) => boolean): WideBvh | undefined {
  const hittable = hittableTriangles(positions);
  if (hittable.length === 0) return undefined;
  const pieces = presplit(positions, hittable, hittable.filter(mayCut), Math.floor(EXTRA_PIECES * hittable.length));
  const items = Uint32Array.from([...pieces.whole, ...pieces.triangles]);
  const itemBoxes = new Float32Array(BOX * items.length);
  pieces.whole.forEach((triangle, i) => storeTriangleBox(positions, triangle, itemBoxes, BOX * i));
  itemBoxes.set(pieces.boxes, BOX * pieces.whole.length);
  const built = buildBvh(itemBoxes, { leafSize: LEAF_SIZE, levels: MESH_LEVELS, clusterSize: 1 });

  const slots = built.nodeCount * WIDTH;
  const targets = built.targets.slice(0, slots);
  const leafSizes = built.leafSizes.slice(0, slots);
  const order: number[] = [];
  for (let slot = 0; slot < slots; slot++) {
    if (leafSizes[slot] === 0) continue;
    const inLeaf = built.order.subarray(targets[slot], targets[slot] + leafSizes[slot]);
    const triangles = new Set(inLeaf.map((item) => items[item]));
    targets[slot] = order.length;
    leafSizes[slot] = triangles.size;
    order.push(...triangles);
  }
  const boxes = built.boxes.slice(0, slots * BOX);
  return { nodeCount: built.nodeCount, boxes, targets, leafSizes, order: Int32Array.from(order) };
}
