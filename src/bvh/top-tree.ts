import { Words } from '../gpu/struct.js';
import { BOX, boxArea } from './boxes.js';
import { chooseEntries, type Entry } from './entries.js';
import type { Block, Heap } from './heap.js';
import { POINTER_ENTRY, POINTER_TOP, TOP_LEVELS } from './layout.gen.js';
import { encodeBoxes, encodePointers, RECORD_BYTES, RECORD_WORDS } from './nodes.js';
import type { Placement } from './placement.js';
import { limitError } from './stored-mesh.js';
import { buildTree, isNodeSlot, nodeBox, WIDTH, type Tree } from './tree.js';

/** Refitting goes on until the nodes' area has grown by this factor. More saves rebuilds, and slows rays. */
const MAX_AREA_GROWTH = 1.25;
/** Changed records this near each other go in one write. More copies what did not change; fewer makes more calls. */
const WRITE_GAP = 256;

/** The tree over one or more instances. Its block holds its nodes, then the entries, then the instances' details. */
export class TopTree {
  readonly placements: readonly Placement[];
  /** Of everything, in GPU space. */
  readonly box = new Float32Array(BOX);
  readonly #heap: Heap;
  readonly #block: Block;
  readonly #entries: Entry[];
  readonly #tree: Tree;
  readonly #words: Words;
  readonly #builtArea: number;

  /** Builds the tree and uploads it. */
  constructor(heap: Heap, placements: readonly Placement[]) {
    const entries = chooseEntries(placements);
    const boxes = new Float32Array(entries.length * BOX);
    entries.forEach(({ instance, branch }, i) => placements[instance].measure(branch, boxes, i * BOX));
    const tree = buildTree(boxes, { leafSize: 1, levels: TOP_LEVELS });
    const block = heap.allocate(tree.nodeCount + entries.length + placements.length);
    if (!block) throw limitError(`A tree of ${placements.length} instances`, heap, 'nodes');

    this.placements = placements;
    this.#heap = heap;
    this.#block = block;
    this.#tree = tree;
    this.#entries = Array.from(tree.order, (index) => entries[index]);
    this.#words = new Words(block.count * RECORD_BYTES);
    const pointers = {
      leaf: (entry: number): number => this.#entryPointer(entry),
      node: (node: number): number => POINTER_TOP + block.start + node,
    };
    for (let node = 0; node < tree.nodeCount; node++) {
      encodePointers(tree, node, this.#words, node * RECORD_WORDS, pointers);
    }
    this.#builtArea = this.#nodeArea();
    this.#upload(new Uint8Array(block.count).fill(1));
  }

  /** Where a ray starts. A lone instance needs no node above it. */
  get root(): number {
    return this.#entries.length === 1 ? this.#entryPointer(0) : POINTER_TOP + this.#block.start;
  }

  /** Follows the placements that are flagged in `changed`. False if the tree has decayed and must be replaced. */
  refit(changed: Uint8Array): boolean {
    const tree = this.#tree;
    const dirty = new Uint8Array(this.#block.count);
    dirty.set(changed, tree.nodeCount + this.#entries.length);
    for (let slot = tree.nodeCount * WIDTH - 1; slot >= 0; slot--) {
      const target = tree.targets[slot];
      if (tree.leafSizes[slot] > 0) {
        const { instance, branch } = this.#entries[target];
        if (!changed[instance]) continue;
        this.placements[instance].measure(branch, tree.boxes, slot * BOX);
        dirty[tree.nodeCount + target] = 1;
      } else {
        if (!isNodeSlot(tree, slot) || !dirty[target]) continue;
        nodeBox(tree, target, tree.boxes, slot * BOX);
      }
      dirty[Math.floor(slot / WIDTH)] = 1;
    }
    if (this.#nodeArea() > this.#builtArea * MAX_AREA_GROWTH) return false;
    this.#upload(dirty);
    return true;
  }

  release(): void {
    this.#heap.free(this.#block);
  }

  #entryPointer(entry: number): number {
    return POINTER_TOP + POINTER_ENTRY + this.#block.start + this.#tree.nodeCount + entry;
  }

  #nodeArea(): number {
    const tree = this.#tree;
    let area = 0;
    for (let slot = 0; slot < tree.nodeCount * WIDTH; slot++) {
      if (isNodeSlot(tree, slot)) area += boxArea(tree.boxes, slot * BOX);
    }
    return area;
  }

  #encode(record: number): void {
    const firstEntry = this.#tree.nodeCount;
    const firstDetails = firstEntry + this.#entries.length;
    const at = record * RECORD_WORDS;
    if (record < firstEntry) {
      encodeBoxes(this.#tree, record, this.#words, at);
    } else if (record < firstDetails) {
      const { instance, branch } = this.#entries[record - firstEntry];
      this.placements[instance].writeEntry(branch, this.#block.start + firstDetails + instance, this.#words, at);
    } else {
      this.placements[record - firstDetails].writeDetails(this.#words, at);
    }
  }

  #upload(dirty: Uint8Array): void {
    nodeBox(this.#tree, 0, this.box, 0);
    for (let start = dirty.indexOf(1); start >= 0;) {
      let end = start;
      let next = start;
      while (next >= 0 && next - end <= WRITE_GAP) {
        this.#encode(next);
        end = next + 1;
        next = dirty[end] ? end : dirty.indexOf(1, end);
      }
      this.#heap.write(this.#block.start + start, this.#words.u32.subarray(start * RECORD_WORDS, end * RECORD_WORDS));
      start = next;
    }
  }
}
