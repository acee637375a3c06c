import { BOX, clearBox } from '../boxes.js';
import type { InstanceTable } from './instances.js';

/** A node of a k-d tree. A leaf holds instances, and an inner node has two halves. */
export class Cell {
  parent: Cell | undefined;
  halves: [Cell, Cell] | undefined;
  axis = 0;
  /** Twice the coordinate of the dividing plane, to compare with the sum of a box's two corners. */
  plane = 0;
  members: number[] = [];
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

const bounds = new Float64Array(BOX);

/** The box of twice the centres of some instances. The result is valid until the next call. */
function centreBounds(boxes: Float64Array, instances: readonly number[]): Float64Array {
  clearBox(bounds, 0);
  for (let i = 0; i < instances.length; i++) {
    for (let axis = 0, at = instances[i] * BOX; axis < 3; axis++) {
      const centre = boxes[at + axis] + boxes[at + axis + 3];
      if (centre < bounds[axis]) bounds[axis] = centre;
      if (centre > bounds[axis + 3]) bounds[axis + 3] = centre;
    }
  }
  return bounds;
}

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
    const cell = this.cellFor(instance);
    this.#enter(cell, instance);
    this.dirty.add(cell);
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
    if (members.length > 0) this.dirty.add(other);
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
  }

  #retire(cell: Cell): number[] {
    this.all.delete(cell);
    this.dirty.delete(cell);
    const { members } = cell;
    cell.members = [];
    return members;
  }

  #split(cell: Cell): void {
    const members = this.#retire(cell);
    const spread = centreBounds(this.#table.boxes, members);
    const sides = [0, 1, 2].map((axis) => spread[axis + 3] - spread[axis]);
    const axis = (cell.axis = sides.indexOf(Math.max(...sides)));
    cell.plane = (spread[axis] + spread[axis + 3]) / 2;
    cell.halves = [new Cell(this, cell), new Cell(this, cell)];
    for (const half of cell.halves) this.all.add(half);
    this.#deal(cell, members, spread[axis] < cell.plane);
    for (const half of cell.halves) if (half.members.length > 0) this.dirty.add(half);
  }

  /** Instances that all stand in one place, so that no plane `divides` them, are dealt out in turn. */
  #deal(cell: Cell, members: readonly number[], divides: boolean): void {
    for (let i = 0; i < members.length; i++)
      this.#enter(cell.halves![divides ? this.#halfOf(cell, members[i]) : i & 1], members[i]);
  }
}
