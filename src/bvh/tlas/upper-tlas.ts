import { BOX, boxArea } from '../boxes.js';
import { CELL_LEVELS, type CellBvh } from './cell-bvh.js';
import type { Heap } from '../heap.js';
import { TOP_LEVELS } from '../layout.gen.js';
import { scratchBoxes, TlasBlock } from './tlas-block.js';
import { isNodeSlot, WIDTH } from '../build/wide-bvh.js';

/** One level is left for the root node, which joins the partitions. */
const UPPER_LEVELS = TOP_LEVELS - CELL_LEVELS - 1;
/** Cells are opened into up to this many subtrees. More sort overlapping cells better, and take longer to join. */
const MAX_SUBTREES = 640;
const OPENED_LEVELS = 3;

/** A slot of a cell's BVH, or for slot -1 the whole of it. */
interface CellSubtree {
  cell: CellBvh;
  slot: number;
}

const box = new Float32Array(BOX);

/** The area is 0 for a subtree whose members have all been removed. */
function areaOf({ cell, slot }: CellSubtree): number {
  cell.nodes.storeBox(slot, box, 0);
  return box[0] <= box[3] ? boxArea(box, 0) : 0;
}

function childrenOf({ cell, slot }: CellSubtree): CellSubtree[] {
  const { bvh } = cell.nodes;
  if (slot >= 0 && !isNodeSlot(bvh, slot)) return [{ cell, slot }];
  const first = slot < 0 ? 0 : bvh.targets[slot] * WIDTH;
  const children: CellSubtree[] = [];
  for (let child = first; child < first + WIDTH; child++) {
    if (bvh.boxes[child * BOX] < Infinity) children.push({ cell, slot: child });
  }
  return children;
}

/** Opens cells level by level, the largest subtrees first. */
function rebraidCells(roots: CellSubtree[]): CellSubtree[] {
  let subtrees = roots;
  for (let level = 0; level < OPENED_LEVELS; level++) {
    const room = Math.floor((MAX_SUBTREES - subtrees.length) / (WIDTH - 1));
    if (room <= 0) break;
    const ranked = subtrees.map((subtree) => ({ subtree, area: areaOf(subtree) })).sort((a, b) => b.area - a.area);
    subtrees = [];
    ranked.forEach(({ subtree }, rank) => subtrees.push(...(rank < room ? childrenOf(subtree) : [subtree])));
  }
  return subtrees;
}

/**
 * The BVH that joins a partition's cells. It points straight at their subtrees, so that it can sort those that overlap.
 */
export class UpperTlas {
  readonly nodes: TlasBlock;
  readonly #subtrees: CellSubtree[];

  /** Builds the BVH and uploads it. Throws if it does not fit. */
  constructor(heap: Heap, cells: Iterable<CellBvh>, opensCells: boolean) {
    const roots = Array.from(cells, (cell) => ({ cell, slot: -1 }));
    this.#subtrees = opensCells ? rebraidCells(roots) : roots;
    this.nodes = new TlasBlock(heap, this.#measure(), UPPER_LEVELS);
    this.nodes.write(this.#pointer);
  }

  refit(): void {
    this.nodes.refit(this.#measure());
    this.nodes.write(this.#pointer);
  }

  readonly #pointer = (subtree: number): number => {
    const { cell, slot } = this.#subtrees[subtree];
    return slot < 0 ? cell.nodes.root : cell.nodes.pointer(slot, cell.leafPointer);
  };

  #measure(): Float32Array {
    const boxes = scratchBoxes(this.#subtrees.length);
    this.#subtrees.forEach(({ cell, slot }, i) => cell.nodes.storeBox(slot, boxes, i * BOX));
    return boxes;
  }
}
