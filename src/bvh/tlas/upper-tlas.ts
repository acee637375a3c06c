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

/** The result is valid until the next call. */
function boxesOf(subtrees: readonly CellSubtree[]): Float32Array {
  const boxes = scratchBoxes(subtrees.length);
  subtrees.forEach(({ cell, slot }, i) => cell.nodes.storeBox(slot, boxes, i * BOX));
  return boxes;
}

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
    const areas = Float64Array.from(subtrees, areaOf);
    const ranks = Array.from(areas.keys()).sort((a, b) => (areas[a] < areas[b] ? 1 : areas[a] > areas[b] ? -1 : 0));
    const closed = subtrees;
    subtrees = ranks.flatMap((i, rank) => (rank < room ? childrenOf(closed[i]) : closed[i]));
  }
  return subtrees;
}

function holdsCentre(boxes: Float32Array, outer: number, inner: number): boolean {
  for (let axis = 0; axis < 3; axis++) {
    const centre = (boxes[inner + axis] + boxes[inner + axis + 3]) / 2;
    if (centre < boxes[outer + axis] || centre > boxes[outer + axis + 3]) return false;
  }
  return true;
}

/** Opens the cells that overhang, and those that have their centres within one that does. */
function openOverlapping(roots: CellSubtree[]): CellSubtree[] {
  const boxes = boxesOf(roots);
  const overhanging: number[] = [];
  for (let i = 0; i < roots.length; i++) if (roots[i].cell.overhangs) overhanging.push(i * BOX);
  const [apart, overlapping]: CellSubtree[][] = [[], []];
  for (let i = 0; i < roots.length; i++) {
    let overlaps = roots[i].cell.overhangs;
    for (let k = 0; k < overhanging.length && !overlaps; k++) overlaps = holdsCentre(boxes, overhanging[k], i * BOX);
    (overlaps ? overlapping : apart).push(roots[i]);
  }
  return apart.concat(open(overlapping));
}

/** The BVH that joins a partition's cells. Those that overlap are re-braided into subtrees. */
export class UpperTlas {
  readonly nodes: TlasBlock;
  readonly #subtrees: CellSubtree[];

  /** Builds the BVH and uploads it. Throws if it does not fit. */
  constructor(heap: Heap, cells: Iterable<CellBvh>, rebraids: boolean) {
    const roots = [...cells].map((cell) => ({ cell, slot: -1 }));
    const subtrees = (this.#subtrees = rebraids ? openOverlapping(roots) : roots);
    const nodes = (this.nodes = new TlasBlock(heap, boxesOf(subtrees), UPPER_LEVELS));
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
