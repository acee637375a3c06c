import { scratchArray } from '../../util/scratch.js';
import { BOX, clearBox, growBox } from '../boxes.js';
import { BinaryBvh } from './binary-bvh.js';
import { clusterItems } from './cluster.js';
import { joinSubtrees } from './split.js';

/** A node has this many child slots. */
export const WIDTH = 4;

/** A BVH on the CPU. Node `n` has the slots from `WIDTH * n`. The root is node 0, and a child follows its parent. */
export interface WideBvh {
  nodeCount: number;
  /** Each slot's box. An unused slot has an empty one. */
  boxes: Float32Array;
  /** A slot's node, or where its leaf starts in `order`; 0 if it is unused. */
  targets: Uint32Array;
  /** The count of items in a slot's leaf; 0 if it is no leaf. */
  leafSizes: Uint8Array;
  /** The items' indices, leaf after leaf. */
  order: Int32Array;
}

export interface BuildLimits {
  /** The most items in a leaf. */
  leafSize: number;
  /** The most nodes from the root to a leaf. */
  levels: number;
  /** With this, box `i` stands for the items from `firsts[i]` up to `firsts[i + 1]`, which stay in one leaf. */
  firsts?: Int32Array;
  /** A Morton cluster holds up to this many boxes. Fewer make a better BVH, and take longer. */
  clusterSize?: number;
}

/** The fast build's `clusterSize`. */
const CLUSTER_ITEMS = 8;
/** Clusters are kept small enough to leave at least this many for the surface area heuristic. */
const LEAST_CLUSTERS = 128;

/** Collapses a binary BVH into a wide one, by opening the largest child of each node until its slots are full. */
class Collapser {
  readonly bvh: WideBvh;
  readonly #binary: BinaryBvh;
  readonly #items: Float32Array;
  readonly #leafSize: number;
  readonly #firsts: Int32Array | undefined;
  #placed = 0;

  constructor(binary: BinaryBvh, items: Float32Array, { leafSize, firsts }: BuildLimits) {
    const itemCount = firsts?.[binary.itemCount] ?? binary.itemCount;
    // A node with a slot to spare has only leaves, and more items than fit in one: that bounds the count of nodes.
    const slots =
      WIDTH * Math.min(binary.itemCount, Math.ceil((itemCount * 4) / (3 * Math.min(leafSize + 1, WIDTH))) + 1);
    this.#binary = binary;
    this.#items = items;
    this.#leafSize = leafSize;
    this.#firsts = firsts;
    this.bvh = {
      nodeCount: 1,
      boxes: scratchArray(Float32Array, slots * BOX),
      targets: scratchArray(Uint32Array, slots),
      leafSizes: scratchArray(Uint8Array, slots),
      order: scratchArray(Int32Array, itemCount),
    };
  }

  collapse(node: number, subtree: number, levels: number): void {
    const { bvh } = this;
    const { targets, boxes } = bvh;
    const { counts } = this.#binary;
    const first = node * WIDTH;
    // One child may get nearly every item, and must still fit in the levels below.
    const balanced = levels < 16 && counts[subtree] > (this.#firsts ? 1 : this.#leafSize) * (1 << (2 * (levels - 1)));
    if (balanced) this.#binary.balance(subtree);
    const used = this.#open(first, subtree, balanced);

    // Siblings are numbered together, so that they share cache lines.
    let child = bvh.nodeCount;
    for (let slot = first; slot < used; slot++) {
      const size = counts[targets[slot]] > this.#leafSize ? Infinity : this.#sizeOf(targets[slot]);
      if (size > this.#leafSize) bvh.nodeCount++;
      else bvh.leafSizes[slot] = size;
    }
    for (let slot = first; slot < used; slot++) {
      const own = targets[slot];
      if (bvh.leafSizes[slot] > 0) {
        targets[slot] = this.#placed;
        clearBox(boxes, slot * BOX);
        this.#place(own, slot);
      } else {
        this.collapse(child, own, levels - 1);
        nodeBox(bvh, child, boxes, slot * BOX);
        targets[slot] = child++;
      }
    }
    for (let slot = used; slot < first + WIDTH; slot++) clearBox(boxes, slot * BOX);
  }

  /** Puts the children's subtrees in the targets from `first` on, and returns the first slot left unused. */
  #open(first: number, subtree: number, balanced: boolean): number {
    const binary = this.#binary;
    const { targets } = this.bvh;
    targets[first] = subtree;
    for (let used = first + 1; used < first + WIDTH; used++) {
      let best = -1;
      let bestSize = -1;
      for (let slot = first; slot < used; slot++) {
        if (targets[slot] < binary.itemCount) continue;
        const size = balanced ? binary.counts[targets[slot]] : binary.area(targets[slot]);
        if (size > bestSize) {
          best = slot;
          bestSize = size;
        }
      }
      if (best < 0) return used;
      targets[used] = binary.right[targets[best]];
      targets[best] = binary.left[targets[best]];
    }
    return first + WIDTH;
  }

  #sizeOf(subtree: number): number {
    const binary = this.#binary;
    const firsts = this.#firsts;
    if (!firsts) return binary.counts[subtree];
    if (subtree < binary.itemCount) return firsts[subtree + 1] - firsts[subtree];
    return this.#sizeOf(binary.left[subtree]) + this.#sizeOf(binary.right[subtree]);
  }

  #place(subtree: number, slot: number): void {
    const binary = this.#binary;
    if (subtree < binary.itemCount) {
      const firsts = this.#firsts;
      const end = firsts ? firsts[subtree + 1] : subtree + 1;
      for (let item = firsts ? firsts[subtree] : subtree; item < end; item++) this.bvh.order[this.#placed++] = item;
      growBox(this.bvh.boxes, slot * BOX, this.#items, subtree * BOX);
    } else {
      this.#place(binary.left[subtree], slot);
      this.#place(binary.right[subtree], slot);
    }
  }
}

export function boundsOf(boxes: Float32Array): Float32Array {
  const bounds = new Float32Array(BOX);
  clearBox(bounds, 0);
  for (let at = 0; at < boxes.length; at += BOX) growBox(bounds, 0, boxes, at);
  return bounds;
}

/** Builds a BVH over one or more finite boxes. */
export function buildBvh(boxes: Float32Array, limits: BuildLimits): WideBvh {
  const binary = new BinaryBvh(boxes, boundsOf(boxes));
  const clusters = clusterItems(
    binary,
    Math.min(binary.itemCount / LEAST_CLUSTERS, limits.clusterSize ?? CLUSTER_ITEMS),
  );
  const collapser = new Collapser(binary, boxes, limits);
  collapser.collapse(0, joinSubtrees(binary, clusters), limits.levels);
  return collapser.bvh;
}

export function isNodeSlot(bvh: WideBvh, slot: number): boolean {
  return bvh.leafSizes[slot] === 0 && bvh.targets[slot] !== 0;
}

/** Stores the box of all of a node's children in `box`, from `at`. */
export function nodeBox(bvh: WideBvh, node: number, box: Float32Array, at: number): void {
  clearBox(box, at);
  for (let slot = node * WIDTH; slot < (node + 1) * WIDTH; slot++) growBox(box, at, bvh.boxes, slot * BOX);
}

/** The same BVH with its nodes numbered level by level, and where each level starts and the last one ends. */
export function sortByLevel(bvh: WideBvh): { bvh: WideBvh; levelStarts: number[] } {
  const slots = bvh.nodeCount * WIDTH;
  const boxes = scratchArray(Float32Array, slots * BOX);
  const targets = scratchArray(Uint32Array, slots);
  const leafSizes = scratchArray(Uint8Array, slots);
  const queue = scratchArray(Uint32Array, bvh.nodeCount);
  let queued = 1;
  const levelStarts = [0];
  for (let node = 0, levelEnd = 1; node < queued; node++) {
    for (let child = 0; child < WIDTH; child++) {
      const from = queue[node] * WIDTH + child;
      const to = node * WIDTH + child;
      for (let i = 0; i < BOX; i++) boxes[to * BOX + i] = bvh.boxes[from * BOX + i];
      leafSizes[to] = bvh.leafSizes[from];
      targets[to] = bvh.targets[from];
      if (isNodeSlot(bvh, from)) queue[(targets[to] = queued++)] = bvh.targets[from];
    }
    if (node + 1 === levelEnd) {
      levelStarts.push(levelEnd);
      levelEnd = queued;
    }
  }
  return { bvh: { ...bvh, boxes, targets, leafSizes }, levelStarts };
}
