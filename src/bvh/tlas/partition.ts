import { BOX } from '../boxes.js';
import { CellBvh } from './cell-bvh.js';
import { Cells, type Membership, type Cell } from './cells.js';
import { UpperTlas } from './upper-tlas.js';
import { rebraid } from './rebraid.js';
import type { InstanceTable } from './instances.js';
import type { TlasBlock, TlasMemory } from './tlas-block.js';

/** The state that the partitions share. An instance stays in its old BVH until that of its new cell is built. */
export interface TlasState extends TlasMemory {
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
  /** This counts the instances that were built into BVHs. */
  builtCount: number;
  error?: Error;
}

/** Splitting a cell costs this share of building its BVH. */
const SPLIT_COST = 1 / 16;
/** Up to this many new instances are traced at once, however many cells they are in. */
export const MAX_INTERIM = 256;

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
  /** The BVHs that need a flush. */
  readonly #changed = new Set<CellBvh>();
  /** This BVH holds new instances until their own cells are built. */
  #interim: CellBvh | undefined;
  #bvhsChanged = false;

  constructor(state: TlasState, isStatic: boolean) {
    this.#state = state;
    this.cells = new Cells(state.table, state.membership, isStatic);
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
    return this.bvhs.size === 1 && bvh.size === 1 ? bvh.nodes.arrays.pointers[0] : undefined;
  }

  get interimCount(): number {
    return this.#interim?.liveCount ?? 0;
  }

  /** Builds dirty cells, the nearest to `eye` first, while they fit in `budget`, and at least one. Returns what is left. */
  build(budget: number, eye: ArrayLike<number>): number {
    const { cells } = this;
    let left = budget;
    let hasBuilt = false;
    while (left > 0 && cells.dirty.size > 0) {
      const cell = budget === Infinity ? cells.dirty.values().next().value! : this.#nearestDirty(eye);
      const count = cell.members.length;
      const wasResized = cells.splitOrMerge(cell);
      if (!wasResized && count > left && hasBuilt) break;
      hasBuilt ||= !wasResized && count > 0;
      if (!wasResized) this.#buildCell(cell);
      left -= wasResized ? count * SPLIT_COST : count;
    }
    return left;
  }

  /** Lets rays see instances whose cells are not built yet, unless too many are waiting already. */
  showEarly(instances: readonly number[]): void {
    const { bvhs, membership } = this.#state;
    const waiting = instances.filter((one) => !bvhs[one] && membership.cells[one]?.cells === this.cells);
    if (waiting.length === 0 || waiting.length + this.interimCount > MAX_INTERIM) return;
    this.#interim = this.#buildBvh(Int32Array.of(...(this.#interim?.liveMembers ?? []), ...new Set(waiting)));
  }

  /** Picks one cell whose BVH refitting has degraded, and sorts its members into the cells where they now are. */
  renewDegraded(): void {
    const { cells } = this;
    if (cells.dirty.size > 0) return;
    for (const bvh of this.#changed) {
      if (!bvh.nodes.isDegraded || bvh.liveCount === 0) continue;
      const cell = this.#state.membership.cells[bvh.liveMembers[0]];
      if (cell?.cells !== cells) continue;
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

  /** Uploads what changed in the cells' BVHs, and joins them. Returns whether any box changed. */
  flush(hasNewOrigin: boolean): boolean {
    const { origin, rebraids } = this.#state;
    let moved = hasNewOrigin;
    for (const bvh of this.#changed) {
      if (bvh.liveCount > 0) moved = bvh.flush(origin) || moved;
      else this.#free(bvh);
    }
    this.#changed.clear();
    if (!this.#bvhsChanged && !moved) return false;
    if (!this.#bvhsChanged) this.upper?.refit();
    if (this.#bvhsChanged || this.upper?.nodes.isDegraded) {
      this.upper?.nodes.release();
      this.upper = undefined;
      // If the upper TLAS does not fit, rays meet the first cell alone.
      if (this.bvhs.size > 1) this.upper = this.#attempt(() => new UpperTlas(this.#state, this.bvhs, rebraids));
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
    this.cells.dirty.delete(cell);
    cell.removedCount = 0;
    if (cell.members.length > 0 && !this.#buildBvh(new Int32Array(cell.members))) this.#refused.add(cell);
  }

  /** Moves instances from their BVHs to a new one. If that does not fit, they are left out. */
  #buildBvh(members: Int32Array): CellBvh | undefined {
    const state = this.#state;
    const { table, origin, bvhs } = state;
    const old = bvhs[members[0]];
    for (const instance of members) {
      if (!bvhs[instance]) state.arrivals++;
      removeFromBvh(state, instance);
    }
    // The old BVH is freed first, so that the new one can take its place in the heap.
    if (old?.liveCount === 0 && this.bvhs.has(old)) this.#free(old);
    const entries = rebraid(table, members, origin, state.rebraids ? state.worldArea : Infinity);
    const bvh = this.#attempt(() => new CellBvh(state, members, entries, this.#changed));
    if (!bvh) return undefined;
    members.forEach((instance, member) => {
      bvhs[instance] = bvh;
      state.members[instance] = member;
    });
    state.builtCount += members.length;
    this.bvhs.add(bvh);
    this.#bvhsChanged = true;
    return bvh;
  }

  #free(bvh: CellBvh): void {
    bvh.nodes.release();
    this.bvhs.delete(bvh);
    this.#changed.delete(bvh);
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
