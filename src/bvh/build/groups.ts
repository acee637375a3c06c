// Builds the top of a large BVH from a coarse grid, so that threads can build the subtrees under it side by side.
import { BOX, clearBox, growBox } from '../boxes.js';
import { BinaryBvh } from './binary-bvh.js';
import { joinSubtrees } from './split.js';
import { boundsOf, isNodeSlot, nodeBox, WIDTH, type WideBvh } from './wide-bvh.js';

const MAX_BOX_ITEMS = 2;

/** Boxes that each stand for one or two items. See `BuildLimits.firsts`. */
export interface ItemBoxes {
  boxes: Float32Array;
  firsts: Int32Array;
}

/** The boxes of one subtree. */
export interface Group extends ItemBoxes {
  /** Each of its items' index among all the items. */
  items: Int32Array;
  /** How many nodes lie above it. */
  depth: number;
}

/** A node of the top is the list of its children, and a group is its index. */
export type Top = (Top | number)[];

/** The top is chosen over a grid of this many bins a side. */
const BINS = 64;
/** A subtree with more than this share of the boxes is opened, so that the threads get about as much work each. */
const MAX_GROUP_SHARE = 1 / 5;
const MAX_TOP_LEVELS = 3;

/** Puts each box in a bin by its centre. Only the bins that hold a box get a number. */
function binBoxes(boxes: Float32Array, bounds: Float32Array): { binOf: Int32Array; binCount: number } {
  const scales = [0, 1, 2].map((axis) => BINS / (bounds[axis + 3] - bounds[axis] || 1));
  const numbers = new Int32Array(BINS ** 3).fill(-1);
  const binOf = new Int32Array(boxes.length / BOX);
  let binCount = 0;
  for (let i = 0; i < binOf.length; i++) {
    let cell = 0;
    for (let axis = 0; axis < 3; axis++) {
      const centre = (boxes[i * BOX + axis] + boxes[i * BOX + axis + 3]) / 2;
      cell = cell * BINS + Math.min(BINS - 1, ((centre - bounds[axis]) * scales[axis]) | 0);
    }
    if (numbers[cell] < 0) numbers[cell] = binCount++;
    binOf[i] = numbers[cell];
  }
  return { binOf, binCount };
}

/** The BVH of the bins, by the surface area heuristic. Its counts are of boxes. */
function buildOverBins(boxes: Float32Array): { binary: BinaryBvh; root: number; binOf: Int32Array } {
  const bounds = boundsOf(boxes);
  const { binOf, binCount } = binBoxes(boxes, bounds);
  const [binnedBoxes, counts] = [new Float32Array(binCount * BOX), new Int32Array(binCount)];
  for (let bin = 0; bin < binCount; bin++) clearBox(binnedBoxes, bin * BOX);
  for (let i = 0; i < binOf.length; i++) {
    growBox(binnedBoxes, binOf[i] * BOX, boxes, i * BOX);
    counts[binOf[i]]++;
  }
  const binary = new BinaryBvh(binnedBoxes, bounds);
  binary.counts.set(counts);
  const bins = counts.map((_, bin) => bin);
  return { binary, root: joinSubtrees(binary, bins), binOf };
}

/** Opens the largest child of a subtree until it has as many as a wide node. */
function childrenOf(binary: BinaryBvh, subtree: number): number[] {
  const children = [subtree];
  while (children.length < WIDTH) {
    const largest = children.filter((node) => node >= binary.itemCount).sort((a, b) => binary.area(b) - binary.area(a));
    if (largest.length === 0) break;
    children.splice(children.indexOf(largest[0]), 1, binary.left[largest[0]], binary.right[largest[0]]);
  }
  return children;
}

export function splitIntoGroups({ boxes, firsts }: ItemBoxes): { top: Top; groups: Group[] } {
  const { binary, root, binOf } = buildOverBins(boxes);
  const groups: Group[] = [];
  const groupOfBin = new Int32Array(binary.itemCount);
  const addGroup = (subtree: number, depth: number): number => {
    const stack = [subtree];
    for (let node = stack.pop(); node !== undefined; node = stack.pop()) {
      if (node < binary.itemCount) groupOfBin[node] = groups.length;
      else stack.push(binary.left[node], binary.right[node]);
    }
    const count = binary.counts[subtree];
    const own = { boxes: new Float32Array(count * BOX), firsts: new Int32Array(count + 1) };
    return groups.push({ ...own, items: new Int32Array(MAX_BOX_ITEMS * count), depth }) - 1;
  };
  const open = (subtree: number, depth: number): Top =>
    childrenOf(binary, subtree).map((child) => {
      const isLarge = child >= binary.itemCount && binary.counts[child] > MAX_GROUP_SHARE * binOf.length;
      return isLarge && depth < MAX_TOP_LEVELS ? open(child, depth + 1) : addGroup(child, depth);
    });
  const top = open(root, 1);

  const filled = new Int32Array(groups.length);
  for (let i = 0; i < binOf.length; i++) {
    const group = groups[groupOfBin[binOf[i]]];
    const box = filled[groupOfBin[binOf[i]]]++;
    for (let k = 0; k < BOX; k++) group.boxes[box * BOX + k] = boxes[i * BOX + k];
    let next = group.firsts[box];
    for (let item = firsts[i]; item < firsts[i + 1]; item++) group.items[next++] = item;
    group.firsts[box + 1] = next;
  }
  return { top, groups };
}

const nodeCountOf = (top: Top): number =>
  top.reduce<number>((sum, child) => sum + (Array.isArray(child) ? nodeCountOf(child) : 0), 1);

/** Copies a subtree to the end of `bvh`, and its items to `firstItem` in that one's order. */
function append(bvh: WideBvh, subtree: WideBvh, firstItem: number): void {
  const [firstNode, slots] = [bvh.nodeCount, subtree.nodeCount * WIDTH];
  bvh.boxes.set(subtree.boxes.subarray(0, slots * BOX), firstNode * WIDTH * BOX);
  bvh.leafSizes.set(subtree.leafSizes.subarray(0, slots), firstNode * WIDTH);
  bvh.order.set(subtree.order, firstItem);
  for (let slot = 0; slot < slots; slot++) {
    const offset = subtree.leafSizes[slot] > 0 ? firstItem : isNodeSlot(subtree, slot) ? firstNode : 0;
    bvh.targets[firstNode * WIDTH + slot] = subtree.targets[slot] + offset;
  }
  bvh.nodeCount += subtree.nodeCount;
}

/** Puts the BVHs of the groups under the top. Their `order` must hold indices among all the items. */
export function joinGroups(top: Top, subtrees: readonly WideBvh[]): WideBvh {
  const slots = WIDTH * subtrees.reduce((sum, { nodeCount }) => sum + nodeCount, nodeCountOf(top));
  const bvh = {
    nodeCount: 0,
    boxes: new Float32Array(slots * BOX),
    targets: new Uint32Array(slots),
    leafSizes: new Uint8Array(slots),
    order: new Int32Array(subtrees.reduce((sum, { order }) => sum + order.length, 0)),
  };
  let itemCount = 0;
  const add = (node: Top | number): void => {
    if (typeof node === 'number') {
      append(bvh, subtrees[node], itemCount);
      itemCount += subtrees[node].order.length;
      return;
    }
    const first = WIDTH * bvh.nodeCount++;
    for (let slot = first; slot < first + WIDTH; slot++) clearBox(bvh.boxes, slot * BOX);
    for (const [i, child] of node.entries()) {
      bvh.targets[first + i] = bvh.nodeCount;
      add(child);
      nodeBox(bvh, bvh.targets[first + i], bvh.boxes, (first + i) * BOX);
    }
  };
  add(top);
  return bvh;
}
