import { BOX, boxArea } from '../boxes.js';
import { CELL_LEVELS, type CellBvh } from './cell-bvh.js';
import type { Heap } from '../heap.js';
import { TOP_LEVELS } from '../layout.gen.js';
import { scratchBoxes, TlasBlock } from './tlas-block.js';
import { isNodeSlot, WIDTH } from '../build/wide-bvh.js';

/** One level is left for the root node, which joins the partitions. */
const UPPER_LEVELS = TOP_LEVELS - CELL_LEVELS - 1;
/** Overlapping cells are opened into up to this many subtrees. More sort overlapping cells better, and take longer to join. */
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

/** Opens subtrees level by level, the largest first, until there are about `MAX_SUBTREES`. */
function open(roots: CellSubtree[]): CellSubtree[] {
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

/** For each cell, whether it overhangs, or has its centre within a cell that does. */
function findOverlaps(roots: readonly CellSubtree[]): boolean[] {
  const boxes = scratchBoxes(roots.length);
  const overhanging: number[] = [];
  roots.forEach(({ cell }, i) => {
    cell.nodes.storeBox(-1, boxes, i * BOX);
    if (cell.overhangs) overhanging.push(i * BOX);
  });
  function holdsCentre(outer: number, inner: number): boolean {
    for (let axis = 0; axis < 3; axis++) {
      const centre = (boxes[inner + axis] + boxes[inner + axis + 3]) / 2;
      if (centre < boxes[outer + axis] || centre > boxes[outer + axis + 3]) return false;
    }
    return true;
  }
  return roots.map(({ cell }, i) => cell.overhangs || overhanging.some((outer) => holdsCentre(outer, i * BOX)));
}

/** The BVH that joins a partition's cells. Those that overlap are re-braided into subtrees. */
export class UpperTlas {
  readonly nodes: TlasBlock;
  readonly #subtrees: CellSubtree[];

  /** Builds the BVH and uploads it. Throws if it does not fit. */
  constructor(heap: Heap, cells: Iterable<CellBvh>, rebraids: boolean) {
    const roots = Array.from(cells, (cell) => ({ cell, slot: -1 }));
    const overlaps = rebraids ? findOverlaps(roots) : [];
    const overlapping = roots.filter((_, i) => overlaps[i]);
    const subtrees = (this.#subtrees = roots.filter((_, i) => !overlaps[i]).concat(open(overlapping)));
    const boxes = scratchBoxes(subtrees.length);
    subtrees.forEach(({ cell, slot }, i) => cell.nodes.storeBox(slot, boxes, i * BOX));
    const nodes = (this.nodes = new TlasBlock(heap, boxes, UPPER_LEVELS));
    subtrees.forEach(({ cell, slot }, i) => {
      nodes.pointers[nodes.leafSlots[i]] = slot < 0 ? cell.nodes.root : cell.nodes.pointers[slot];
    });
    nodes.write();
  }

  refit(): void {
    const { bvh, leafSlots } = this.nodes;
    this.#subtrees.forEach(({ cell, slot }, i) => cell.nodes.storeBox(slot, bvh.boxes, leafSlots[i] * BOX));
    this.nodes.write();
  }
}
