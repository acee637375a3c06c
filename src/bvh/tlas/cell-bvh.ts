import { BOX, clearBox, greater, lesser } from '../boxes.js';
import type { BlasSubtree } from '../blas/mesh.js';
import type { TlasState } from './partition.js';
import type { Entries } from './rebraid.js';
import type { Heap } from '../heap.js';
import type { InstanceTable } from './instances.js';
import { POINTER_ENTRY } from '../layout.gen.js';
import { RECORD_WORDS } from '../nodes.js';
import { scratchBoxes, TlasBlock } from './tlas-block.js';

/** A cell's BVH may use this many of the TLAS's levels. The others join the cells. */
export const CELL_LEVELS = 8;
/** Up to this many runs of removed members are masked by one write each. For more, rewriting the block is cheaper. */
const MAX_SMALL_WRITES = 24;
/** A removed member is `LEAVING` until its record on the GPU has been cleared, and `GONE` after that. */
const GONE = -1;
const LEAVING = -2;

/** A cell overhangs if the largest face of its box is this many times that of the box of its entries' centres. */
const MAX_OVERHANG = 1.2;

/** How far boxes spread along an axis, and how far their centres do. */
function sideOf(boxes: Float32Array, axis: number): { whole: number; ofCentres: number } {
  let least = Infinity;
  let greatest = -Infinity;
  let leastCentre = Infinity;
  let greatestCentre = -Infinity;
  for (let at = axis; at < boxes.length; at += BOX) {
    const centre = (boxes[at] + boxes[at + 3]) / 2;
    least = lesser(least, boxes[at]);
    greatest = greater(greatest, boxes[at + 3]);
    leastCentre = lesser(leastCentre, centre);
    greatestCentre = greater(greatestCentre, centre);
  }
  return { whole: greatest - least, ofCentres: greatestCentre - leastCentre };
}

/** The shortest side is left out, since on flat ground no other cell lies above or below. */
function overhangs(boxes: Float32Array): boolean {
  const [a, b] = [0, 1, 2].map((axis) => sideOf(boxes, axis)).sort((one, other) => other.whole - one.whole);
  return a.whole * b.whole > MAX_OVERHANG * a.ofCentres * b.ofCentres;
}

/** The BVH of one cell's instances. Its block holds its nodes, then the entries, then the members' details. */
export class CellBvh {
  readonly nodes: TlasBlock;
  /** Whether it reaches far into other cells, which otherwise hardly overlap: instances are sorted by their centres. */
  readonly overhangs: boolean;
  /** How many members have not been removed. */
  liveCount: number;
  /** How often and how far its coordinates were shifted on the GPU since the last write. Each shift rounds them. */
  shiftCount = 0;
  shiftDistance = 0;
  /** Whether a member has moved or changed since the last write. */
  #isOutdated = false;
  readonly #heap: Heap;
  readonly #table: InstanceTable;
  readonly #changed: Set<CellBvh>;
  readonly #members: Int32Array;
  readonly #entries: Entries;
  readonly #entryCount: number;
  /** Whether any member is `LEAVING`. */
  #hasRemovals = false;

  /** Builds the BVH and uploads it. Throws if it does not fit. It adds itself to `changed` when it needs a `flush`. */
  constructor(state: TlasState, members: Int32Array, entries: Entries, changed: Set<CellBvh>) {
    const { heap, table, origin } = state;
    this.#heap = heap;
    this.#table = table;
    this.#changed = changed;
    this.#members = members;
    this.#entries = entries;
    const count = (this.#entryCount = members.length + entries.owners.length);
    this.liveCount = members.length;
    const boxes = scratchBoxes(count);
    this.#storeBoxes(origin, boxes);
    // A re-braided instance is large, though each of its entries may be small.
    this.overhangs = entries.subtrees.size > 0 || overhangs(boxes);
    const nodes = (this.nodes = TlasBlock.build(state, boxes, CELL_LEVELS, count + members.length));
    const firstEntry = nodes.root + POINTER_ENTRY + nodes.nodeCount;
    const { pointers, leafSlots } = nodes.arrays;
    for (let entry = 0; entry < count; entry++) pointers[leafSlots[entry]] = firstEntry + entry;
    this.#write(origin);
  }

  get isOutdated(): boolean {
    return this.#isOutdated;
  }

  get size(): number {
    return this.#entryCount;
  }

  /** The instances that have not been removed. */
  get liveMembers(): Int32Array {
    return this.#members.filter((instance) => instance >= 0);
  }

  /** Whether a member is entered by subtrees of its BLAS, which would be stale after a change of mesh. */
  isRebraided(member: number): boolean {
    return this.#subtreeOf(member) !== undefined;
  }

  /** Has the next `flush` refit and rewrite all of it. */
  invalidate(): void {
    if (!this.#isOutdated) this.#changed.add(this);
    this.#isOutdated = true;
  }

  remove(member: number): void {
    this.#members[member] = LEAVING;
    this.liveCount--;
    if (this.#isOutdated) return;
    if (!this.#hasRemovals) this.#changed.add(this);
    this.#hasRemovals = true;
    this.#isOutdated = this.isRebraided(member);
  }

  /** Uploads what has changed. Returns whether any box did. */
  flush(origin: Float64Array): boolean {
    const isOutdated = this.#isOutdated || !this.#maskRemoved();
    if (isOutdated) this.#write(origin);
    this.#hasRemovals = false;
    return isOutdated;
  }

  /** Zeroes the entries of removed members, whose mask then matches no ray. Returns false if that takes too many writes. */
  #maskRemoved(): boolean {
    const members = this.#members;
    const runs: [start: number, end: number][] = [];
    for (let start = members.indexOf(LEAVING); start >= 0; start = members.indexOf(LEAVING, start)) {
      let end = start;
      while (end < members.length && members[end] < 0) members[end++] = GONE;
      if (runs.push([start, end]) > MAX_SMALL_WRITES) return false;
    }
    const { block, nodeCount, staging } = this.nodes;
    for (const [start, end] of runs) {
      this.#heap.write(block.start + nodeCount + start, staging.u32.subarray(0, (end - start) * RECORD_WORDS).fill(0));
    }
    return true;
  }

  #memberOf(entry: number): number {
    const count = this.#members.length;
    return entry < count ? entry : this.#entries.owners[entry - count];
  }

  #subtreeOf(entry: number): BlasSubtree | undefined {
    const { subtrees } = this.#entries;
    return subtrees.size > 0 ? subtrees.get(entry) : undefined;
  }

  /** Stores each entry's box in its slot, or with no `leafSlots` one after another. */
  #storeBoxes(origin: Float64Array, out: Float32Array, leafSlots?: Int32Array): void {
    this.#table.storeBoxes(this.#members, origin, out, leafSlots);
    for (const [entry, subtree] of this.#entries.subtrees) {
      const instance = this.#members[this.#memberOf(entry)];
      const to = (leafSlots ? leafSlots[entry] : entry) * BOX;
      if (instance < 0) clearBox(out, to);
      else this.#table.storeBox(instance, subtree, origin, out, to);
    }
  }

  #write(origin: Float64Array): void {
    const table = this.#table;
    const { arrays, block, nodeCount, staging } = this.nodes;
    const [count, members, isRebraided] = [this.#entryCount, this.#members, this.#entries.subtrees.size > 0];
    this.#storeBoxes(origin, arrays.boxes, arrays.leafSlots);
    for (let entry = 0; entry < count; entry++) {
      const member = entry < members.length ? entry : this.#memberOf(entry);
      const instance = members[member];
      const at = (nodeCount + entry) * RECORD_WORDS;
      if (instance < 0) {
        members[member] = GONE;
        staging.u32.fill(0, at, at + RECORD_WORDS);
        continue;
      }
      const node = isRebraided ? (this.#subtreeOf(entry)?.node ?? 0) : 0;
      const details = nodeCount + count + member;
      table.writeRecords(instance, node, block.start + details, origin, staging, at, details * RECORD_WORDS);
    }
    this.nodes.write();
    this.#isOutdated = false;
    this.shiftCount = this.shiftDistance = 0;
  }
}
