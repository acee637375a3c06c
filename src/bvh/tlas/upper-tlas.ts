import { BOX, boxArea } from '../boxes.js';
import { CELL_LEVELS, type CellTree } from './cell-bvh.js';
import type { Heap } from '../heap.js';
import { TOP_LEVELS } from '../layout.gen.js';
import { scratchBoxes, TopBlock } from './tlas-block.js';
import { isNodeSlot, WIDTH } from '../build/wide-bvh.js';

/** One level is left for the node that joins the forests. */
const CROWN_LEVELS = TOP_LEVELS - CELL_LEVELS - 1;
/** Cells are opened until there are this many limbs. More sort overlapping cells better, and take longer to join. */
const MAX_LIMBS = 640;
const OPENED_LEVELS = 3;

/** A slot of a cell's tree, or for -1 the whole of it. */
interface Limb {
  cell: CellTree;
  slot: number;
}

const box = new Float32Array(BOX);

/** Nothing for a limb whose members have all left. */
function areaOf({ cell, slot }: Limb): number {
  cell.nodes.storeBox(slot, box, 0);
  return box[0] <= box[3] ? boxArea(box, 0) : 0;
}

function childrenOf({ cell, slot }: Limb): Limb[] {
  const { tree } = cell.nodes;
  if (slot >= 0 && !isNodeSlot(tree, slot)) return [{ cell, slot }];
  const first = slot < 0 ? 0 : tree.targets[slot] * WIDTH;
  const children: Limb[] = [];
  for (let child = first; child < first + WIDTH; child++) {
    if (tree.boxes[child * BOX] < Infinity) children.push({ cell, slot: child });
  }
  return children;
}

/** Opens cells level by level, the largest limbs first. */
function openLimbs(roots: Limb[]): Limb[] {
  let limbs = roots;
  for (let level = 0; level < OPENED_LEVELS; level++) {
    const room = Math.floor((MAX_LIMBS - limbs.length) / (WIDTH - 1));
    if (room <= 0) break;
    const ranked = limbs.map((limb) => ({ limb, area: areaOf(limb) })).sort((a, b) => b.area - a.area);
    limbs = [];
    ranked.forEach(({ limb }, rank) => limbs.push(...(rank < room ? childrenOf(limb) : [limb])));
  }
  return limbs;
}

/** The tree that joins cells. It points straight at their subtrees, so that it can sort those that overlap. */
export class Crown {
  readonly nodes: TopBlock;
  readonly #limbs: Limb[];

  /** Builds the tree and uploads it. Throws if it does not fit. */
  constructor(heap: Heap, cells: Iterable<CellTree>, opensCells: boolean) {
    const roots = Array.from(cells, (cell) => ({ cell, slot: -1 }));
    this.#limbs = opensCells ? openLimbs(roots) : roots;
    this.nodes = new TopBlock(heap, this.#measure(), CROWN_LEVELS);
    this.nodes.write(this.#pointer);
  }

  refit(): void {
    this.nodes.refit(this.#measure());
    this.nodes.write(this.#pointer);
  }

  readonly #pointer = (limb: number): number => {
    const { cell, slot } = this.#limbs[limb];
    return slot < 0 ? cell.nodes.root : cell.nodes.pointer(slot, cell.leafPointer);
  };

  #measure(): Float32Array {
    const boxes = scratchBoxes(this.#limbs.length);
    this.#limbs.forEach(({ cell, slot }, i) => cell.nodes.storeBox(slot, boxes, i * BOX));
    return boxes;
  }
}
