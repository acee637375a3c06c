import { BOX } from '../boxes.js';
import type { InstanceTable } from './instances.js';

/** A region of space: a cell with its instances, or two smaller regions. */
export class Region {
  parent: Region | undefined;
  halves: [Region, Region] | undefined;
  axis = 0;
  /** Twice the dividing coordinate, as a box's two corners sum to. */
  plane = 0;
  readonly members: number[] = [];
  /** Members that left since its tree was built. */
  lost = 0;

  constructor(
    readonly cells: Cells,
    parent?: Region,
  ) {
    this.parent = parent;
  }
}

/** Which cell each instance is in, and where among its members. */
export interface Membership {
  regions: (Region | undefined)[];
  places: number[];
}

/** A cell's tree is built again once this share of its members has left. Until then they are only masked off. */
const MAX_LOST_SHARE = 1 / 4;
/** Two cells become one when they hold less than this share of what one may. */
const JOIN_SHARE = 1 / 4;

/**
 * Sorts instances into cells by their centres. A full cell is halved across its longest side, so flat country gets
 * a quadtree, whatever its unit and wherever it lies.
 */
export class Cells {
  /** Those whose trees no longer fit their members. */
  readonly dirty = new Set<Region>();
  readonly all = new Set<Region>();
  readonly #table: InstanceTable;
  readonly #membership: Membership;
  readonly #cellSize: number;
  #root = new Region(this);

  constructor(table: InstanceTable, membership: Membership, cellSize: number) {
    this.#table = table;
    this.#membership = membership;
    this.#cellSize = cellSize;
    this.all.add(this.#root);
  }

  cellFor(slot: number): Region {
    let region = this.#root;
    while (region.halves) region = region.halves[this.#centre(slot, region.axis) < region.plane ? 0 : 1];
    return region;
  }

  add(slot: number): void {
    this.#enter(this.cellFor(slot), slot);
  }

  remove(slot: number): void {
    const { regions, places } = this.#membership;
    const cell = regions[slot]!;
    const last = cell.members.pop()!;
    if (last !== slot) cell.members[(places[last] = places[slot])] = last;
    regions[slot] = undefined;
    // A small world's bounds are to be exact.
    if (++cell.lost > cell.members.length * MAX_LOST_SHARE || cell === this.#root) this.dirty.add(cell);
  }

  /** Halves a dirty cell that is too full, or joins one that is nearly empty to its neighbour. True if it did. */
  reshape(cell: Region): boolean {
    const { members, parent } = cell;
    if (members.length > this.#cellSize) {
      this.#halve(cell);
      return true;
    }
    const other = parent?.halves![parent.halves![0] === cell ? 1 : 0];
    if (!parent || !other) return false;
    const fits = !other.halves && members.length + other.members.length < this.#cellSize * JOIN_SHARE;
    if (!fits && members.length > 0) return false;
    const siblings = parent.parent?.halves;
    if (siblings) siblings[siblings.indexOf(parent)] = other;
    else this.#root = other;
    other.parent = parent.parent;
    for (const slot of this.#retire(cell)) this.#enter(other, slot);
    return true;
  }

  #centre(slot: number, axis: number): number {
    return this.#table.boxes[slot * BOX + axis] + this.#table.boxes[slot * BOX + axis + 3];
  }

  #enter(cell: Region, slot: number): void {
    this.#membership.regions[slot] = cell;
    this.#membership.places[slot] = cell.members.push(slot) - 1;
    this.dirty.add(cell);
  }

  #retire(cell: Region): number[] {
    this.all.delete(cell);
    this.dirty.delete(cell);
    return cell.members.splice(0);
  }

  #halve(cell: Region): void {
    const members = this.#retire(cell);
    let longest = -1;
    for (let axis = 0; axis < 3; axis++) {
      let least = Infinity;
      let greatest = -Infinity;
      for (const slot of members) {
        const centre = this.#centre(slot, axis);
        if (centre < least) least = centre;
        if (centre > greatest) greatest = centre;
      }
      if (greatest - least <= longest) continue;
      longest = greatest - least;
      cell.axis = axis;
      cell.plane = (least + greatest) / 2;
    }
    const halves = (cell.halves = [new Region(this, cell), new Region(this, cell)]);
    const isLow = (slot: number): boolean => this.#centre(slot, cell.axis) < cell.plane;
    // Instances that all stand in one place are dealt out in turn.
    const divides = members.some(isLow);
    members.forEach((slot, i) => this.#enter(halves[divides ? Number(!isLow(slot)) : i & 1], slot));
    for (const half of halves) this.all.add(half);
  }
}
