import { Words } from '../../gpu/struct.js';
import { BOX, boxArea } from '../boxes.js';
import type { Block, Heap } from '../heap.js';
import { BOX_SLACK } from './instances.js';
import { POINTER_NONE, POINTER_TOP } from '../layout.gen.js';
import { encodeBoxes, LAST_VECTOR, RECORD_BYTES, RECORD_WORDS } from '../nodes.js';
import { limitError } from '../blas/stored-mesh.js';
import { buildBvh, isNodeSlot, nodeBox, refitBvh, sortByLevel, WIDTH, type WideBvh } from '../build/wide-bvh.js';

/** A BVH is rebuilt once refits have grown its nodes' area by this factor. More would save rebuilds, and slow rays. */
const MAX_AREA_GROWTH = 1.25;

let sharedWords = new Words(0);
let sharedBoxes = new Float32Array(0);

/** Returns room for `count` boxes, which is valid until the next call. */
export function scratchBoxes(count: number): Float32Array {
  if (sharedBoxes.length < count * BOX) sharedBoxes = new Float32Array(2 * count * BOX);
  return sharedBoxes.subarray(0, count * BOX);
}

/** One piece of the TLAS in the heap: its nodes, followed by any records of its owner's. */
export class TlasBlock {
  readonly bvh: WideBvh;
  readonly block: Block;
  /** The first node of each level, then the count of nodes. */
  readonly levelStarts: readonly number[];
  readonly #heap: Heap;
  readonly #builtArea: number;
  /** How far it was moved on the GPU since its boxes were measured, and how much they grew for that. */
  readonly #shift = new Float64Array(4);

  /** Builds a BVH with a leaf for each box. Throws if it does not fit. */
  constructor(heap: Heap, boxes: Float32Array, levels: number, extraRecords = 0) {
    const { bvh, levelStarts } = sortByLevel(buildBvh(boxes, { leafSize: 1, levels }));
    const block = heap.allocate(bvh.nodeCount + extraRecords);
    if (!block) throw limitError('The BVH of instances', heap, 'nodes');
    this.bvh = bvh;
    this.block = block;
    this.levelStarts = levelStarts;
    this.#heap = heap;
    this.#builtArea = this.#nodeArea();
  }

  get root(): number {
    return POINTER_TOP + this.block.start;
  }

  /** Whether refits have degraded it so far that it should be rebuilt. */
  get isDegraded(): boolean {
    return this.#nodeArea() > this.#builtArea * MAX_AREA_GROWTH;
  }

  refit(boxes: Float32Array): void {
    refitBvh(this.bvh, boxes);
    this.#shift.fill(0);
  }

  noteShift(delta: ArrayLike<number>): void {
    for (let axis = 0; axis < 3; axis++) {
      this.#shift[axis] += delta[axis];
      this.#shift[3] += Math.abs(delta[axis]) * BOX_SLACK;
    }
  }

  /** Stores a slot's box in GPU space, or for slot -1 that of everything. */
  storeBox(slot: number, out: Float32Array, to: number): void {
    const shift = this.#shift;
    if (slot < 0) nodeBox(this.bvh, 0, out, to);
    else for (let i = 0; i < BOX; i++) out[to + i] = this.bvh.boxes[slot * BOX + i];
    for (let axis = 0; axis < 3; axis++) {
      out[to + axis] += shift[axis] - shift[3];
      out[to + axis + 3] += shift[axis] + shift[3];
    }
  }

  /** The GPU pointer in a slot, given a function that returns those to the leaves. */
  pointer(slot: number, leafPointer: (item: number) => number): number {
    const { targets, leafSizes, order } = this.bvh;
    if (leafSizes[slot] > 0) return leafPointer(order[targets[slot]]);
    return targets[slot] > 0 ? this.root + targets[slot] : POINTER_NONE;
  }

  /** Uploads the whole block. `writeRest` stores the owner's records, from the word that it is given. */
  write(leafPointer: (item: number) => number, writeRest?: (words: Words, at: number) => void): void {
    const { bvh, block } = this;
    if (sharedWords.u32.length < block.count * RECORD_WORDS) sharedWords = new Words(2 * block.count * RECORD_BYTES);
    const words = sharedWords;
    for (let node = 0; node < bvh.nodeCount; node++) {
      encodeBoxes(bvh, node, words, node * RECORD_WORDS);
      for (let child = 0; child < WIDTH; child++) {
        words.u32[node * RECORD_WORDS + LAST_VECTOR + child] = this.pointer(node * WIDTH + child, leafPointer);
      }
    }
    writeRest?.(words, bvh.nodeCount * RECORD_WORDS);
    this.#heap.write(block.start, words.u32.subarray(0, block.count * RECORD_WORDS));
  }

  release(): void {
    this.#heap.free(this.block);
  }

  #nodeArea(): number {
    const { bvh } = this;
    let area = 0;
    for (let slot = 0; slot < bvh.nodeCount * WIDTH; slot++) {
      if (isNodeSlot(bvh, slot) && bvh.boxes[slot * BOX] < Infinity) area += boxArea(bvh.boxes, slot * BOX);
    }
    return area;
  }
}
