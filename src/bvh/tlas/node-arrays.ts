import { BOX } from '../boxes.js';
import { WIDTH } from '../build/wide-bvh.js';

/** What the CPU keeps of a piece of the TLAS, with room for `capacity` nodes. */
export class NodeArrays {
  /** The box in each slot. */
  readonly boxes: Float32Array;
  /** The GPU pointer in each slot. */
  readonly pointers: Uint32Array;
  /** The slot of each leaf. */
  readonly leafSlots: Int32Array;
  /** The slot that holds each node but the root. */
  readonly parentSlots: Int32Array;

  constructor(readonly capacity: number) {
    const slots = WIDTH * capacity;
    const words = new Int32Array(slots * (BOX + 2) + capacity);
    this.boxes = new Float32Array(words.buffer, 0, slots * BOX);
    this.pointers = new Uint32Array(words.buffer, this.boxes.byteLength, slots);
    this.leafSlots = words.subarray(slots * (BOX + 1), slots * (BOX + 2));
    this.parentSlots = words.subarray(slots * (BOX + 2));
  }
}

/** A size keeps at most this many spare arrays, which is more than a row of sectors frees. */
const MAX_SPARES = 64;

/**
 * Hands the arrays of freed pieces to new ones. A piece lives long enough to reach the old generation, where only a full
 * garbage collection would free them.
 */
export class NodeArrayPool {
  /** By the binary logarithm of their capacity. */
  readonly #spares = Array.from({ length: 32 }, (): NodeArrays[] => []);

  /** The arrays may hold anything. */
  take(nodeCount: number): NodeArrays {
    const size = 32 - Math.clz32(nodeCount - 1);
    return this.#spares[size].pop() ?? new NodeArrays(1 << size);
  }

  release(arrays: NodeArrays): void {
    const spares = this.#spares[31 - Math.clz32(arrays.capacity)];
    if (spares.length < MAX_SPARES) spares.push(arrays);
  }
}
