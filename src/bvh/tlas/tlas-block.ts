import { Words } from '../../gpu/struct.js';
import { withScratch } from '../../util/scratch.js';
import { BOX, boxArea } from '../boxes.js';
import type { Block, Heap } from '../heap.js';
import { BOX_SLACK } from './instances.js';
import type { NodeArrayPool, NodeArrays } from './node-arrays.js';
import { POINTER_NONE, POINTER_TOP } from '../layout.gen.js';
import { encodeBoxes, LAST_VECTOR, RECORD_BYTES, RECORD_WORDS } from '../nodes.js';
import { limitError } from '../blas/stored-mesh.js';
import { buildBvh, isNodeSlot, sortByLevel, WIDTH } from '../build/wide-bvh.js';

/** A BVH is rebuilt once refits have grown its nodes' area by this factor. More would save rebuilds, and slow rays. */
const MAX_AREA_GROWTH = 1.1;

let sharedWords = new Words(0);
let sharedBoxes = new Float32Array(0);

/** Returns room for `count` boxes, which is valid until the next call. */
export function scratchBoxes(count: number): Float32Array {
  if (sharedBoxes.length < count * BOX) sharedBoxes = new Float32Array(2 * count * BOX);
  return sharedBoxes.subarray(0, count * BOX);
}

/** Where pieces of the TLAS are stored, on the GPU and on the CPU. */
export interface TlasMemory {
  heap: Heap;
  pool: NodeArrayPool;
}

/**
 * One piece of the TLAS in the heap: its nodes, followed by any records of its owner's. To refit it, the owner stores
 * new boxes in the leaves' slots and calls `write`.
 */
export class TlasBlock {
  readonly nodeCount: number;
  readonly block: Block;
  /** The first node of each level, then the count of nodes. */
  readonly levelStarts: readonly number[];
  /** The owner fills in the pointers of the leaves. Another block gets these arrays after `release`. */
  readonly arrays: NodeArrays;
  /** Whether refits have degraded it so far that it should be rebuilt. */
  isDegraded = false;
  readonly #memory: TlasMemory;
  readonly #rootBox = new Float32Array(BOX);
  #builtArea: number | undefined;
  /** How far it was moved on the GPU since its boxes were measured, and how much they grew for that. */
  readonly #shift = new Float64Array(4);

  /** Builds a BVH with a leaf for each box. Throws if it does not fit. */
  static build(memory: TlasMemory, boxes: Float32Array, levels: number, extraRecords = 0): TlasBlock {
    return withScratch(
      () => new TlasBlock(memory, sortByLevel(buildBvh(boxes, { leafSize: 1, levels })), extraRecords),
    );
  }

  private constructor(memory: TlasMemory, { bvh, levelStarts }: ReturnType<typeof sortByLevel>, extraRecords: number) {
    const block = memory.heap.allocate(bvh.nodeCount + extraRecords);
    if (!block) throw limitError('The BVH of instances', memory.heap, 'nodes');
    this.nodeCount = bvh.nodeCount;
    this.block = block;
    this.levelStarts = levelStarts;
    this.#memory = memory;
    const { boxes, pointers, leafSlots, parentSlots } = (this.arrays = memory.pool.take(bvh.nodeCount));
    const { root } = this;
    boxes.set(bvh.boxes);
    pointers.fill(POINTER_NONE);
    for (let slot = 0; slot < bvh.targets.length; slot++) {
      const target = bvh.targets[slot];
      if (bvh.leafSizes[slot] > 0) leafSlots[bvh.order[target]] = slot;
      if (!isNodeSlot(bvh, slot)) continue;
      parentSlots[target] = slot;
      pointers[slot] = root + target;
    }
  }

  get root(): number {
    return POINTER_TOP + this.block.start;
  }

  /** The node in a slot, or the root for slot -1. It is -1 for a leaf. */
  nodeIn(slot: number): number {
    const node = slot < 0 ? 0 : this.arrays.pointers[slot] - this.root;
    return node >= 0 && node < this.nodeCount ? node : -1;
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
    const boxes = slot < 0 ? this.#rootBox : this.arrays.boxes;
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
    const { block, staging } = this;
    const { boxes, pointers, parentSlots } = this.arrays;
    const { u32 } = staging;
    let area = 0;
    for (let node = this.nodeCount - 1; node >= 0; node--) {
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
        const to = parentSlots[node] * BOX;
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
    this.#memory.heap.write(block.start, u32.subarray(0, block.count * RECORD_WORDS));
  }

  release(): void {
    this.#memory.heap.free(this.block);
    this.#memory.pool.release(this.arrays);
  }
}
