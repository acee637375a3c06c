import { BOX } from '../boxes.js';
import type { InstanceTable } from './instances.js';

/** A node of a k-d tree. A leaf holds instances, and an inner node has two halves. */
export class Cell {
  parent: Cell | undefined;
  halves: [Cell, Cell] | undefined;
  axis = 0;
  /** Twice the coordinate of the dividing plane, to compare with the sum of a box's two corners. */
  plane = 0;
  readonly members: number[] = [];
  /** How many members were removed since its BVH was built. */
  removedCount = 0;

  constructor(
    readonly cells: Cells,
    parent?: Cell,
  ) {
    this.parent = parent;
  }
}

/** Which cell each instance is in, and where among its members. */
export interface Membership {
  cells: (Cell | undefined)[];
  indices: number[];
}

/** The most instances in a cell. Larger cells take longer to rebuild, and smaller ones longer to join. */
const CELL_SIZE = 512;
/** Up to this many static instances have cells of twice the size, which trace faster where instances overlap. */
const FEW_INSTANCES = 16_384;
/** A cell's BVH is rebuilt once this share of its members is removed. Until then they are only masked off. */
const MAX_REMOVED_SHARE = 1 / 8;
/** Two cells become one when they hold less than this share of what one may. */
const MERGE_SHARE = 1 / 4;

/**
 * Sorts instances into cells by their centres. A full cell is halved across its longest side, so flat country gets
 * a quadtree, whatever its unit and wherever it lies.
 */
export class Cells {
  /** The cells whose BVHs must be rebuilt. */
  readonly dirty = new Set<Cell>();
  readonly all = new Set<Cell>();
  instanceCount = 0;
  readonly #table: InstanceTable;
  readonly #membership: Membership;
  readonly #isStatic: boolean;
  #root = new Cell(this);

  constructor(table: InstanceTable, membership: Membership, isStatic: boolean) {
    this.#isStatic = isStatic;
    this.#table = table;
    this.#membership = membership;
    this.all.add(this.#root);
  }

  cellFor(instance: number): Cell {
    let cell = this.#root;
    while (cell.halves) cell = cell.halves[this.#halfOf(cell, instance)];
    return cell;
  }

  add(instance: number): void {
    this.#enter(this.cellFor(instance), instance);
    this.instanceCount++;
  }

  remove(instance: number): void {
    const { cells, indices } = this.#membership;
    const cell = cells[instance]!;
    const last = cell.members.pop()!;
    if (last !== instance) cell.members[(indices[last] = indices[instance])] = last;
    cells[instance] = undefined;
    this.instanceCount--;
    // A lone cell is always rebuilt, so that a small scene has exact bounds.
    if (++cell.removedCount > cell.members.length * MAX_REMOVED_SHARE || cell === this.#root) this.dirty.add(cell);
  }

  /** Splits a dirty cell that is too full, or merges a nearly empty one with its sibling. Returns whether it did. */
  splitOrMerge(cell: Cell): boolean {
    const { members, parent } = cell;
    if (members.length > this.#cellSize) {
      this.#split(cell);
      return true;
    }
    const other = parent?.halves![parent.halves![0] === cell ? 1 : 0];
    if (!parent || !other) return false;
    const fits = !other.halves && members.length + other.members.length < this.#cellSize * MERGE_SHARE;
    if (!fits && members.length > 0) return false;
    const siblings = parent.parent?.halves;
    if (siblings) siblings[siblings.indexOf(parent)] = other;
    else this.#root = other;
    other.parent = parent.parent;
    for (const instance of this.#retire(cell)) this.#enter(other, instance);
    return true;
  }

  get #cellSize(): number {
    return this.#isStatic && this.instanceCount <= FEW_INSTANCES ? 2 * CELL_SIZE : CELL_SIZE;
  }

  #halfOf({ axis, plane }: Cell, instance: number): number {
    const { boxes } = this.#table;
    return boxes[instance * BOX + axis] + boxes[instance * BOX + axis + 3] < plane ? 0 : 1;
  }

  #enter(cell: Cell, instance: number): void {
    this.#membership.cells[instance] = cell;
    this.#membership.indices[instance] = cell.members.push(instance) - 1;
    this.dirty.add(cell);
  }

  #retire(cell: Cell): number[] {
    this.all.delete(cell);
    this.dirty.delete(cell);
    return cell.members.splice(0);
  }

  #split(cell: Cell): void {
    const members = this.#retire(cell);
    const { boxes } = this.#table;
    let longest = -1;
    for (let axis = 0; axis < 3; axis++) {
      let least = Infinity;
      let greatest = -Infinity;
      for (let i = 0; i < members.length; i++) {
        const centre = boxes[members[i] * BOX + axis] + boxes[members[i] * BOX + axis + 3];
        if (centre < least) least = centre;
        if (centre > greatest) greatest = centre;
      }
      if (greatest - least <= longest) continue;
      longest = greatest - least;
      cell.axis = axis;
      cell.plane = (least + greatest) / 2;
    }
    const halves = (cell.halves = [new Cell(this, cell), new Cell(this, cell)]);
    // Instances that all stand in one place are dealt out in turn.
    const divides = members.some((instance) => this.#halfOf(cell, instance) === 0);
    members.forEach((instance, i) => this.#enter(halves[divides ? this.#halfOf(cell, instance) : i & 1], instance));
    for (const half of halves) this.all.add(half);
  }
}
