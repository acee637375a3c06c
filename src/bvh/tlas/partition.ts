import { BOX } from '../boxes.js';
import { CellTree } from './cell-bvh.js';
import { Cells, type Membership, type Region } from './cells.js';
import { Crown } from './upper-tlas.js';
import { chooseEntries } from './entries.js';
import type { Heap } from '../heap.js';
import type { InstanceTable } from './instances.js';
import type { TopBlock } from './tlas-block.js';

/** What the forests share. An instance stays in the tree that shows it until the tree of its new cell is built. */
export interface Ground {
  heap: Heap;
  table: InstanceTable;
  membership: Membership;
  /** By slot: the tree that shows it, and which member of that it is. */
  trees: (CellTree | undefined)[];
  members: number[];
  origin: Float64Array;
  opensBranches: boolean;
  /** Of all that was traced in the last frame. */
  worldArea: number;
  /** Counts the instances that have come into view of the rays. */
  arrivals: number;
  error?: Error;
}

/** Sorting an instance into a half of its cell costs this share of building it into a tree. */
const HALVING_COST = 1 / 16;

export function leaveTree({ trees, members }: Ground, slot: number): void {
  trees[slot]?.remove(members[slot]);
  trees[slot] = undefined;
}

/** Instances of one kind of motion: their cells, the cells' cached trees, and the crown over those. */
export class Forest {
  readonly cells: Cells;
  readonly trees = new Set<CellTree>();
  crown: Crown | undefined;
  readonly #ground: Ground;
  /** Cells that did not fit in the heap. */
  readonly #refused = new Set<Region>();
  #treesChanged = false;

  constructor(ground: Ground, cellSize: number) {
    this.#ground = ground;
    this.cells = new Cells(ground.table, ground.membership, cellSize);
  }

  /** Where rays enter it. */
  get top(): TopBlock | undefined {
    if (this.crown) return this.crown.nodes;
    for (const tree of this.trees) return tree.nodes;
    return undefined;
  }

  /** The pointer to its only entry, if it has just one, which needs no node above it. */
  get loneEntry(): number | undefined {
    const [tree] = this.trees;
    return this.trees.size === 1 && tree.size === 1 ? tree.leafPointer(0) : undefined;
  }

  /** Builds dirty cells of about `allowance` instances in all, the nearest to `eye` first. */
  build(allowance: number, eye: ArrayLike<number>): void {
    const { cells } = this;
    for (let left = allowance; left > 0 && cells.dirty.size > 0;) {
      const cell = allowance === Infinity ? cells.dirty.values().next().value! : this.#nearestDirty(eye);
      const count = cell.members.length;
      const reshaped = cells.reshape(cell);
      if (!reshaped) this.#plant(cell);
      left -= reshaped ? count * HALVING_COST : count;
    }
  }

  /** Sorts the members of one cell whose tree has decayed into the cells where they now are. */
  renewDecayed(): void {
    const { cells } = this;
    for (const cell of cells.all) {
      const tree = this.#ground.trees[cell.members[0]];
      if (!tree?.isOutdated || !tree.nodes.hasDecayed) continue;
      for (const slot of cell.members.filter((member) => cells.cellFor(member) !== cell)) {
        cells.remove(slot);
        cells.add(slot);
      }
      cells.dirty.add(cell);
      return;
    }
  }

  retryRefused(): void {
    for (const cell of this.#refused) if (this.cells.all.has(cell)) this.cells.dirty.add(cell);
    this.#refused.clear();
  }

  /** Uploads what changed in the trees, and joins them. True if anything did. */
  flush(): boolean {
    const { heap, origin, opensBranches } = this.#ground;
    let moved = false;
    for (const tree of this.trees) {
      if (tree.liveCount > 0) moved = tree.flush(origin) || moved;
      else this.#fell(tree);
    }
    if (!this.#treesChanged && !moved) return false;
    if (!this.#treesChanged) this.crown?.refit();
    if (this.#treesChanged || this.crown?.nodes.hasDecayed) {
      this.crown?.nodes.release();
      this.crown = undefined;
      // With no room for a crown, rays meet the first cell alone.
      if (this.trees.size > 1) this.crown = this.#attempt(() => new Crown(heap, this.trees, opensBranches));
    }
    this.#treesChanged = false;
    return true;
  }

  #nearestDirty(eye: ArrayLike<number>): Region {
    const { boxes } = this.#ground.table;
    let nearest: Region | undefined;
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

  #plant(cell: Region): void {
    const ground = this.#ground;
    const { heap, table, origin, trees } = ground;
    this.cells.dirty.delete(cell);
    cell.lost = 0;
    if (cell.members.length === 0) return;
    const members = new Int32Array(cell.members);
    const old = trees[members[0]];
    for (const slot of members) {
      if (!trees[slot]) ground.arrivals++;
      leaveTree(ground, slot);
    }
    // First, so that the new tree can take its place in the heap.
    if (old?.liveCount === 0 && this.trees.has(old)) this.#fell(old);
    const entries = chooseEntries(table, members, origin, ground.opensBranches ? ground.worldArea : Infinity);
    const tree = this.#attempt(() => new CellTree(heap, table, members, entries, origin));
    if (!tree) return void this.#refused.add(cell);
    members.forEach((slot, member) => {
      trees[slot] = tree;
      ground.members[slot] = member;
    });
    this.trees.add(tree);
    this.#treesChanged = true;
  }

  #fell(tree: CellTree): void {
    tree.nodes.release();
    this.trees.delete(tree);
    this.#treesChanged = true;
  }

  #attempt<Result>(build: () => Result): Result | undefined {
    try {
      return build();
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      this.#ground.error = error;
      return undefined;
    }
  }
}
