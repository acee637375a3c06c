import type { Words } from '../../gpu/struct.js';
import { BOX, clearBox } from '../boxes.js';
import type { Entries } from './rebraid.js';
import type { Heap } from '../heap.js';
import type { InstanceTable } from './instances.js';
import { POINTER_ENTRY } from '../layout.gen.js';
import { RECORD_WORDS } from '../nodes.js';
import { scratchBoxes, TlasBlock } from './tlas-block.js';

/** A cell's BVH may use this many of the TLAS's levels. The others join the cells. */
export const CELL_LEVELS = 8;
/** Up to this many removed members are masked by one write each. For more, one write of the whole block is cheaper. */
const MAX_SMALL_WRITES = 24;
const GONE = -1;
/** An entry that no ray's mask matches. */
const BLANK_ENTRY = new Uint32Array(RECORD_WORDS);

/** The BVH of one cell's instances. Its block holds its nodes, then the entries, then the members' details. */
export class CellBvh {
  readonly nodes: TlasBlock;
  /** How many members have not been removed. */
  liveCount: number;
  /** Whether a member has moved or changed since the last write. */
  isOutdated = false;
  /** Whether its coordinates were shifted on the GPU, and carry the rounding of that. */
  isShifted = false;
  readonly #heap: Heap;
  readonly #table: InstanceTable;
  readonly #members: Int32Array;
  readonly #entries: Entries;
  readonly #entryCount: number;
  /** The members that were removed since the last write. */
  readonly #removed: number[] = [];

  /** Builds the BVH and uploads it. Throws if it does not fit. */
  constructor(heap: Heap, table: InstanceTable, members: Int32Array, entries: Entries, origin: Float64Array) {
    this.#heap = heap;
    this.#table = table;
    this.#members = members;
    this.#entries = entries;
    this.#entryCount = members.length + entries.owners.length;
    this.liveCount = members.length;
    this.nodes = new TlasBlock(heap, this.#measure(origin), CELL_LEVELS, this.#entryCount + members.length);
    this.#write(origin);
  }

  get size(): number {
    return this.#entryCount;
  }

  /** The pointer to an entry. */
  readonly leafPointer = (entry: number): number => this.nodes.root + POINTER_ENTRY + this.nodes.bvh.nodeCount + entry;

  /** Whether a member is entered by subtrees of its BLAS, which would be stale after a change of mesh. */
  isRebraided(member: number): boolean {
    return this.#entries.subtrees.has(member);
  }

  remove(member: number): void {
    this.#members[member] = GONE;
    this.liveCount--;
    this.isOutdated ||= this.#removed.push(member) > MAX_SMALL_WRITES || this.isRebraided(member);
  }

  /** Uploads what has changed. Returns whether any box did. */
  flush(origin: Float64Array): boolean {
    const { isOutdated, nodes } = this;
    if (isOutdated) {
      nodes.refit(this.#measure(origin));
      this.#write(origin);
    } else {
      for (const member of this.#removed)
        this.#heap.write(nodes.block.start + nodes.bvh.nodeCount + member, BLANK_ENTRY);
    }
    this.#removed.length = 0;
    return isOutdated;
  }

  #memberOf(entry: number): number {
    const count = this.#members.length;
    return entry < count ? entry : this.#entries.owners[entry - count];
  }

  #measure(origin: Float64Array): Float32Array {
    const boxes = scratchBoxes(this.#entryCount);
    const { subtrees } = this.#entries;
    for (let entry = 0; entry < this.#entryCount; entry++) {
      const instance = this.#members[this.#memberOf(entry)];
      if (instance === GONE) clearBox(boxes, entry * BOX);
      else
        this.#table.storeBox(instance, subtrees.size > 0 ? subtrees.get(entry) : undefined, origin, boxes, entry * BOX);
    }
    return boxes;
  }

  #write(origin: Float64Array): void {
    this.nodes.write(this.leafPointer, (words, at) => this.#writeMembers(origin, words, at));
    this.isOutdated = this.isShifted = false;
  }

  #writeMembers(origin: Float64Array, words: Words, first: number): void {
    const table = this.#table;
    const { subtrees } = this.#entries;
    const firstDetails = this.nodes.block.start + this.nodes.bvh.nodeCount + this.#entryCount;
    for (let entry = 0; entry < this.#entryCount; entry++) {
      const member = this.#memberOf(entry);
      const instance = this.#members[member];
      const at = first + entry * RECORD_WORDS;
      if (instance === GONE) {
        words.u32.set(BLANK_ENTRY, at);
        continue;
      }
      const node = subtrees.size > 0 ? (subtrees.get(entry)?.node ?? 0) : 0;
      table.writeEntry(instance, node, firstDetails + member, origin, words, at);
      if (entry === member) table.writeDetails(instance, origin, words, at + this.#entryCount * RECORD_WORDS);
    }
  }
}
