import { BOX } from '../boxes.js';
import type { BvhEditor } from '../bvh-editor.js';
import type { CellBvh } from './cell-bvh.js';

/** When the origin moves, about this many of the nearest instances are rewritten in the same frame. */
const REWRITTEN_AT_ONCE = 1024;
/** Rounding adds up, so a BVH is rewritten after this many shifts however far away it is. */
const MAX_SHIFTS = 4;

const ORIGIN = [0, 0, 0];
const box = new Float32Array(BOX);

/** The distance along the axis on which it is greatest. */
function distanceToBox(point: readonly number[]): number {
  let distance = 0;
  for (let axis = 0; axis < 3; axis++)
    distance = Math.max(distance, box[axis] - point[axis], point[axis] - box[axis + 3]);
  return distance;
}

/**
 * Carries static BVHs to a new origin. A pass on the GPU shifts them, which keeps the rounding of their old coordinates.
 * That matters only where the new ones are much smaller, so only those BVHs are rewritten, the nearest first.
 */
export class OriginShift {
  readonly #editor: BvhEditor;
  /** The BVHs that wait to be rewritten, with the nearest last. */
  #queue: CellBvh[] = [];

  constructor(editor: BvhEditor) {
    this.#editor = editor;
  }

  /** Adds `delta` to the coordinates of `bvhs`. `eye` is in the new GPU space. */
  shift(bvhs: Iterable<CellBvh>, delta: readonly number[], eye: readonly number[]): void {
    const step = Math.max(...delta.map(Math.abs));
    const imprecise: { bvh: CellBvh; distance: number }[] = [];
    for (const bvh of bvhs) {
      bvh.nodes.noteShift(delta);
      bvh.nodes.storeBox(-1, box, 0);
      bvh.shiftDistance += step;
      // Otherwise its coordinates have never been more than twice what they are now.
      const isImprecise = ++bvh.shiftCount >= MAX_SHIFTS || bvh.shiftDistance > distanceToBox(ORIGIN);
      if (isImprecise) imprecise.push({ bvh, distance: distanceToBox(eye) });
    }
    this.#queue = imprecise.sort((a, b) => b.distance - a.distance).map(({ bvh }) => bvh);
    this.rewrite(REWRITTEN_AT_ONCE);
    const shifted = [...bvhs].filter(({ isOutdated }) => !isOutdated).map(({ nodes }) => nodes);
    if (shifted.length > 0) this.#editor.shift(shifted, delta);
  }

  /** Has about `count` more instances rewritten by the next flush. */
  rewrite(count: number): void {
    for (let left = count; left > 0 && this.#queue.length > 0;) {
      const bvh = this.#queue.pop()!;
      // It may have been rewritten or freed in the meantime.
      if (bvh.shiftCount === 0 || bvh.liveCount === 0) continue;
      bvh.invalidate();
      left -= bvh.size;
    }
  }
}
