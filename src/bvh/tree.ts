import { BOX, boxArea, clearBox, copyBox, growBox } from './boxes.js';
import { Splitter } from './split.js';

/** Children of a node. */
export const WIDTH = 4;

/** A plain tree over boxes. Node `n` has the slots from `WIDTH * n`; the root is node 0; a child follows its parent. */
export interface Tree {
  nodeCount: number;
  /** Each slot's box. An unused slot has an empty one. */
  boxes: Float32Array;
  /** A slot's node, or where its leaf starts in `order`; 0 if it is unused. */
  targets: Uint32Array;
  /** The items in a slot's leaf; 0 if it is no leaf. */
  leafSizes: Uint8Array;
  /** The items' indices, leaf after leaf. */
  order: Uint32Array;
}

export interface TreeLimits {
  /** The most items in a leaf. */
  leafSize: number;
  /** The most nodes from the root to a leaf. */
  levels: number;
}

class TreeBuilder {
  readonly tree: Tree;
  readonly #splitter: Splitter;
  readonly #leafSize: number;
  /** Where each slot's run of items ends. Until the slot is settled, its target is where the run starts. */
  readonly #ends: Uint32Array;

  constructor(boxes: Float32Array, leafSize: number) {
    // A node with a slot to spare has only leaves, and more items than fit in one: that bounds the count of nodes.
    const slots = WIDTH * (Math.ceil(((boxes.length / BOX) * 4) / (3 * Math.min(leafSize + 1, WIDTH))) + 1);
    this.#splitter = new Splitter(boxes);
    this.#leafSize = leafSize;
    this.#ends = new Uint32Array(slots);
    this.tree = {
      nodeCount: 1,
      boxes: new Float32Array(slots * BOX),
      targets: new Uint32Array(slots),
      leafSizes: new Uint8Array(slots),
      order: this.#splitter.order,
    };
  }

  build(node: number, start: number, end: number, levels: number): void {
    const { tree } = this;
    const first = node * WIDTH;
    // A split by area may leave nearly every item in one child, which must still fit in the levels below.
    const balanced = levels < 16 && end - start > this.#leafSize * (1 << (2 * (levels - 1)));
    tree.targets[first] = start;
    this.#ends[first] = end;
    let used = first + 1;
    for (; used < first + WIDTH; used++) {
      const slot = this.#nextToSplit(first, used, balanced);
      if (slot < 0) break;
      this.#split(slot, used, balanced);
    }
    for (let slot = used; slot < first + WIDTH; slot++) clearBox(tree.boxes, slot * BOX);

    // Siblings are numbered together, so that they share cache lines.
    let child = tree.nodeCount;
    for (let slot = first; slot < used; slot++) if (this.#count(slot) > this.#leafSize) tree.nodeCount++;
    for (let slot = first; slot < used; slot++) {
      if (this.#count(slot) <= this.#leafSize) {
        tree.leafSizes[slot] = this.#count(slot);
      } else {
        this.build(child, tree.targets[slot], this.#ends[slot], levels - 1);
        tree.targets[slot] = child++;
      }
    }
  }

  #count(slot: number): number {
    return this.#ends[slot] - this.tree.targets[slot];
  }

  #nextToSplit(first: number, used: number, balanced: boolean): number {
    let best = -1;
    let bestSize = -1;
    for (let slot = first; slot < used; slot++) {
      const count = this.#count(slot);
      const size = balanced ? count : boxArea(this.tree.boxes, slot * BOX);
      if (count > 1 && size > bestSize) {
        best = slot;
        bestSize = size;
      }
    }
    return best;
  }

  #split(slot: number, free: number, balanced: boolean): void {
    const { boxes, targets } = this.tree;
    const splitter = this.#splitter;
    const end = this.#ends[slot];
    const middle = balanced ? splitter.byMedian(targets[slot], end) : splitter.bySurfaceArea(targets[slot], end);
    this.#ends[slot] = targets[free] = middle;
    this.#ends[free] = end;
    copyBox(boxes, slot * BOX, splitter.halves, 0);
    copyBox(boxes, free * BOX, splitter.halves, BOX);
  }
}

/** Builds a tree over one or more finite boxes, which it reorders. */
export function buildTree(boxes: Float32Array, { leafSize, levels }: TreeLimits): Tree {
  const builder = new TreeBuilder(boxes, leafSize);
  // A lone item is never split, which is what gives a slot its box.
  copyBox(builder.tree.boxes, 0, boxes, 0);
  builder.build(0, 0, boxes.length / BOX, levels);
  return builder.tree;
}

export function isNodeSlot(tree: Tree, slot: number): boolean {
  return tree.leafSizes[slot] === 0 && tree.targets[slot] !== 0;
}

/** Stores the box of all of a node's children in `box`, from `at`. */
export function nodeBox(tree: Tree, node: number, box: Float32Array, at: number): void {
  clearBox(box, at);
  for (let slot = node * WIDTH; slot < (node + 1) * WIDTH; slot++) growBox(box, at, tree.boxes, slot * BOX);
}
