import { Words } from '../../gpu/struct.js';
import { withScratch } from '../../util/scratch.js';
import { BOX, boxArea } from '../boxes.js';
import type { Block, Heap } from '../heap.js';
import { BOX_SLACK } from './instances.js';
import { POINTER_NONE, POINTER_TOP } from '../layout.gen.js';
import { encodeBoxes, LAST_VECTOR, RECORD_BYTES, RECORD_WORDS } from '../nodes.js';
import { limitError } from '../blas/stored-mesh.js';
import { buildBvh, isNodeSlot, sortByLevel, WIDTH, type WideBvh } from '../build/wide-bvh.js';

/** A BVH is rebuilt once refits have grown its nodes' area by this factor. More would save rebuilds, and slow rays. */
const MAX_AREA_GROWTH = 1.1;

let sharedWords = new Words(0);
let sharedBoxes = new Float32Array(0);

/** Returns room for `count` boxes, which is valid until the next call. */
export function scratchBoxes(count: number): Float32Array {
  if (sharedBoxes.length < count * BOX) sharedBoxes = new Float32Array(2 * count * BOX);
  return sharedBoxes.subarray(0, count * BOX);
}

/**
 * One piece of the TLAS in the heap: its nodes, followed by any records of its owner's. To refit it, the owner stores
 * new boxes in the leaves' slots and calls `write`.
 */
export class TlasBlock {
  readonly bvh: WideBvh;
  readonly block: Block;
  /** The first node of each level, then the count of nodes. */
  readonly levelStarts: readonly number[];
  /** The slot of each leaf. */
  readonly leafSlots: Int32Array;
  /** The GPU pointer in each slot. The owner fills in those of the leaves. */
  readonly pointers: Uint32Array;
  /** Whether refits have degraded it so far that it should be rebuilt. */
  isDegraded = false;
  readonly #heap: Heap;
  /** The slot that holds each node but the root. */
  readonly #parentSlots: Int32Array;
  readonly #rootBox = new Float32Array(BOX);
  #builtArea: number | undefined;
  /** How far it was moved on the GPU since its boxes were measured, and how much they grew for that. */
  readonly #shift = new Float64Array(4);

  /** Builds a BVH with a leaf for each box. Throws if it does not fit. */
  constructor(heap: Heap, boxes: Float32Array, levels: number, extraRecords = 0) {
    const { bvh, levelStarts } = withScratch(() => {
      const built = buildBvh(boxes, { leafSize: 1, levels });
      return sortByLevel({ ...built, order: built.order.slice() });
    });
    const block = heap.allocate(bvh.nodeCount + extraRecords);
    if (!block) throw limitError('The BVH of instances', heap, 'nodes');
    this.bvh = bvh;
    this.block = block;
    this.levelStarts = levelStarts;
    this.#heap = heap;
    this.leafSlots = new Int32Array(bvh.order.length);
    this.pointers = new Uint32Array(bvh.nodeCount * WIDTH).fill(POINTER_NONE);
    this.#parentSlots = new Int32Array(bvh.nodeCount);
    for (let slot = 0; slot < this.pointers.length; slot++) {
      const target = bvh.targets[slot];
      if (bvh.leafSizes[slot] > 0) this.leafSlots[bvh.order[target]] = slot;
      if (!isNodeSlot(bvh, slot)) continue;
      this.#parentSlots[target] = slot;
      this.pointers[slot] = this.root + target;
    }
  }

  get root(): number {
    return POINTER_TOP + this.block.start;
  }

  noteShift(delta: ArrayLike<number>): void {
    for (let axis = 0; axis < 3; axis++) {
      this.#shift[axis] += delta[axis];
      this.#shift[3] += Math.abs(delta[axis]) * BOX_SLACK;
    }
  }

  /** Stores a slot's box in GPU space as of the last `write`, or for slot -1 that of everything. */
  storeBox(slot: number, out: Float32Array, to: number): void {
    const shift = this.#shift;
    const boxes = slot < 0 ? this.#rootBox : this.bvh.boxes;
    const from = slot < 0 ? 0 : slot * BOX;
    for (let axis = 0; axis < 3; axis++) {
      out[to + axis] = boxes[from + axis] + shift[axis] - shift[3];
      out[to + axis + 3] = boxes[from + axis + 3] + shift[axis] + shift[3];
    }
  }

  /** Returns room for the block's words, in which the owner stores its own records before `write`. */
  get staging(): Words {
    const { count } = this.block;
    if (sharedWords.u32.length < count * RECORD_WORDS) sharedWords = new Words(2 * count * RECORD_BYTES);
    return sharedWords;
  }

  /** Refits the nodes to the leaves and encodes them, in one pass from the bottom up. Then uploads the whole block. */
  write(): void {
    const { bvh, block, pointers, staging } = this;
    const { boxes } = bvh;
    const { u32 } = staging;
    let area = 0;
    for (let node = bvh.nodeCount - 1; node >= 0; node--) {
      const at = node * RECORD_WORDS;
      const box = encodeBoxes(boxes, node, staging, at);
      const from = node * WIDTH;
      const last = at + LAST_VECTOR;
      u32[last] = pointers[from];
      u32[last + 1] = pointers[from + 1];
      u32[last + 2] = pointers[from + 2];
      u32[last + 3] = pointers[from + 3];
      if (node === 0) {
        this.#rootBox.set(box);
      } else {
        const to = this.#parentSlots[node] * BOX;
        boxes[to] = box[0];
        boxes[to + 1] = box[1];
        boxes[to + 2] = box[2];
        boxes[to + 3] = box[3];
        boxes[to + 4] = box[4];
        boxes[to + 5] = box[5];
        if (box[0] <= box[3]) area += boxArea(box, 0);
      }
    }
    this.isDegraded = area > (this.#builtArea ??= area) * MAX_AREA_GROWTH;
    this.#shift.fill(0);
    this.#heap.write(block.start, u32.subarray(0, block.count * RECORD_WORDS));
  }

  release(): void {
    this.#heap.free(this.block);
  }
}
