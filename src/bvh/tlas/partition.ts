import { BOX } from '../boxes.js';
import { CellBvh } from './cell-bvh.js';
import { Cells, type Membership, type Cell } from './cells.js';
import { UpperTlas } from './upper-tlas.js';
import { rebraid } from './rebraid.js';
import type { Heap } from '../heap.js';
import type { InstanceTable } from './instances.js';
import type { TlasBlock } from './tlas-block.js';

/** The state that the partitions share. An instance stays in its old BVH until that of its new cell is built. */
export interface TlasState {
  heap: Heap;
  table: InstanceTable;
  membership: Membership;
  /** For each instance: the BVH that holds it, and its index among the members of that. */
  bvhs: (CellBvh | undefined)[];
  members: number[];
  origin: Float64Array;
  rebraids: boolean;
  /** The half area of the box of all that was traced in the last frame. */
  worldArea: number;
  /** This counts the instances that rays have begun to see. */
  arrivals: number;
  error?: Error;
}

/** Splitting a cell costs this share of building its BVH. */
const SPLIT_COST = 1 / 16;

export function removeFromBvh({ bvhs, members }: TlasState, instance: number): void {
  bvhs[instance]?.remove(members[instance]);
  bvhs[instance] = undefined;
}

/** The part of the TLAS for one kind of motion: its cells, their BVHs, and the upper TLAS over those. */
export class Partition {
  readonly cells: Cells;
  readonly bvhs = new Set<CellBvh>();
  upper: UpperTlas | undefined;
  readonly #state: TlasState;
  /** The cells whose BVHs did not fit in the heap. */
  readonly #refused = new Set<Cell>();
  #bvhsChanged = false;

  constructor(state: TlasState, cellSize: number) {
    this.#state = state;
    this.cells = new Cells(state.table, state.membership, cellSize);
  }

  /** The block that holds the partition's root node. */
  get topBlock(): TlasBlock | undefined {
    if (this.upper) return this.upper.nodes;
    for (const bvh of this.bvhs) return bvh.nodes;
    return undefined;
  }

  /** The pointer to its only entry, if it has just one, which needs no node above it. */
  get loneEntry(): number | undefined {
    const [bvh] = this.bvhs;
    return this.bvhs.size === 1 && bvh.size === 1 ? bvh.leafPointer(0) : undefined;
  }

  /** Builds dirty cells of about `budget` instances in all, the nearest to `eye` first. */
  build(budget: number, eye: ArrayLike<number>): void {
    const { cells } = this;
    for (let left = budget; left > 0 && cells.dirty.size > 0;) {
      const cell = budget === Infinity ? cells.dirty.values().next().value! : this.#nearestDirty(eye);
      const count = cell.members.length;
      const wasResized = cells.splitOrMerge(cell);
      if (!wasResized) this.#buildCell(cell);
      left -= wasResized ? count * SPLIT_COST : count;
    }
  }

  /** Picks one cell whose BVH refitting has degraded, and sorts its members into the cells where they now are. */
  rebuildDegraded(): void {
    const { cells } = this;
    for (const cell of cells.all) {
      const bvh = this.#state.bvhs[cell.members[0]];
      if (!bvh?.isOutdated || !bvh.nodes.isDegraded) continue;
      for (const instance of cell.members.filter((member) => cells.cellFor(member) !== cell)) {
        cells.remove(instance);
        cells.add(instance);
      }
      cells.dirty.add(cell);
      return;
    }
  }

  retryRefused(): void {
    for (const cell of this.#refused) if (this.cells.all.has(cell)) this.cells.dirty.add(cell);
    this.#refused.clear();
  }

  /** Uploads what changed in the cells' BVHs, and joins them. Returns whether anything changed. */
  flush(): boolean {
    const { heap, origin, rebraids } = this.#state;
    let moved = false;
    for (const bvh of this.bvhs) {
      if (bvh.liveCount > 0) moved = bvh.flush(origin) || moved;
      else this.#free(bvh);
    }
    if (!this.#bvhsChanged && !moved) return false;
    if (!this.#bvhsChanged) this.upper?.refit();
    if (this.#bvhsChanged || this.upper?.nodes.isDegraded) {
      this.upper?.nodes.release();
      this.upper = undefined;
      // If the upper TLAS does not fit, rays meet the first cell alone.
      if (this.bvhs.size > 1) this.upper = this.#attempt(() => new UpperTlas(heap, this.bvhs, rebraids));
    }
    this.#bvhsChanged = false;
    return true;
  }

  #nearestDirty(eye: ArrayLike<number>): Cell {
    const { boxes } = this.#state.table;
    let nearest: Cell | undefined;
    let least = Infinity;
    for (const cell of this.cells.dirty) {
      if (cell.members.length === 0) return cell;
      const at = cell.members[0] * BOX;
      const distance =
        Math.abs(boxes[at] - eye[0]) + Math.abs(boxes[at + 1] - eye[1]) + Math.abs(boxes[at + 2] - eye[2]);
      if (nearest && distance >= least) continue;
      nearest = cell;
      least = distance;
    }
    return nearest!;
  }

  #buildCell(cell: Cell): void {
    const state = this.#state;
    const { heap, table, origin, bvhs } = state;
    this.cells.dirty.delete(cell);
    cell.removedCount = 0;
    if (cell.members.length === 0) return;
    const members = new Int32Array(cell.members);
    const old = bvhs[members[0]];
    for (const instance of members) {
      if (!bvhs[instance]) state.arrivals++;
      removeFromBvh(state, instance);
    }
    // The old BVH is freed first, so that the new one can take its place in the heap.
    if (old?.liveCount === 0 && this.bvhs.has(old)) this.#free(old);
    const entries = rebraid(table, members, origin, state.rebraids ? state.worldArea : Infinity);
    const bvh = this.#attempt(() => new CellBvh(heap, table, members, entries, origin));
    if (!bvh) return void this.#refused.add(cell);
    members.forEach((instance, member) => {
      bvhs[instance] = bvh;
      state.members[instance] = member;
    });
    this.bvhs.add(bvh);
    this.#bvhsChanged = true;
  }

  #free(bvh: CellBvh): void {
    bvh.nodes.release();
    this.bvhs.delete(bvh);
    this.#bvhsChanged = true;
  }

  #attempt<Result>(build: () => Result): Result | undefined {
    try {
      return build();
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      this.#state.error = error;
      return undefined;
    }
  }
}
