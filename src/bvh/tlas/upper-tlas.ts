import { BOX, boxArea } from '../boxes.js';
import { CELL_LEVELS, type CellBvh } from './cell-bvh.js';
import { TOP_LEVELS } from '../layout.gen.js';
import { scratchBoxes, TlasBlock, type TlasMemory } from './tlas-block.js';
import { WIDTH } from '../build/wide-bvh.js';

/** One level is left for the root node, which joins the partitions. */
const UPPER_LEVELS = TOP_LEVELS - CELL_LEVELS - 1;
/** Overlapping cells are opened into up to this many subtrees. More sort overlapping cells better, and take longer to join. */
const MAX_SUBTREES = 640;
const OPENED_LEVELS = 3;

const box = new Float32Array(BOX);

/** A slot of a cell's BVH, or for slot -1 the whole of it. */
interface CellSubtree {
  cell: TlasBlock;
  slot: number;
}

/** The area is 0 for a subtree whose members have all been removed. */
function areaOf({ cell, slot }: CellSubtree): number {
  cell.storeBox(slot, box, 0);
  return box[0] <= box[3] ? boxArea(box, 0) : 0;
}

function childrenOf({ cell, slot }: CellSubtree): CellSubtree[] {
  const first = cell.nodeIn(slot) * WIDTH;
  if (first < 0) return [{ cell, slot }];
  const children: CellSubtree[] = [];
  for (let child = first; child < first + WIDTH; child++) {
    if (cell.arrays.boxes[child * BOX] < Infinity) children.push({ cell, slot: child });
  }
  return children;
}

/** Opens subtrees level by level, the largest first, until there are about `MAX_SUBTREES`. */
function open(cells: readonly TlasBlock[]): CellSubtree[] {
  let subtrees = cells.map((cell) => ({ cell, slot: -1 }));
  for (let level = 0; level < OPENED_LEVELS; level++) {
    const room = Math.floor((MAX_SUBTREES - subtrees.length) / (WIDTH - 1));
    if (room <= 0) break;
    const closed = subtrees;
    const areas = closed.map(areaOf);
    const ranks = Array.from(areas.keys()).sort((a, b) => (areas[a] < areas[b] ? 1 : areas[a] > areas[b] ? -1 : 0));
    subtrees = [];
    ranks.forEach((i, rank) => (rank < room ? subtrees.push(...childrenOf(closed[i])) : subtrees.push(closed[i])));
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

/** Takes out of `cells` those that overhang, and those that have their centres within one that does, and returns them. */
function takeOverlapping(cells: TlasBlock[], overhanging: readonly number[]): TlasBlock[] {
  const overlapping: TlasBlock[] = [];
  if (overhanging.length === 0) return overlapping;
  const boxes = scratchBoxes(cells.length);
  for (let i = 0; i < cells.length; i++) cells[i].storeBox(-1, boxes, i * BOX);
  for (let i = 0; i < cells.length; i++) {
    let overlaps = false;
    for (let k = 0; k < overhanging.length && !overlaps; k++)
      overlaps = holdsCentre(boxes, overhanging[k] * BOX, i * BOX);
    if (overlaps) overlapping.push(cells[i]);
    else cells[i - overlapping.length] = cells[i];
  }
  cells.length -= overlapping.length;
  return overlapping;
}

/** The BVH that joins a partition's cells. Those that overlap are re-braided into subtrees. */
export class UpperTlas {
  readonly nodes: TlasBlock;
  /** Its leaves are the whole cells, and then the subtrees of the others. */
  readonly #cells: TlasBlock[];
  readonly #subtrees: CellSubtree[];

  /** Builds the BVH and uploads it. Throws if it does not fit. */
  constructor(memory: TlasMemory, bvhs: Iterable<CellBvh>, rebraids: boolean) {
    const overhanging: number[] = [];
    const cells = (this.#cells = [...bvhs].map(({ nodes, overhangs }, i) => {
      if (overhangs && rebraids) overhanging.push(i);
      return nodes;
    }));
    const subtrees = (this.#subtrees = open(takeOverlapping(cells, overhanging)));
    const boxes = scratchBoxes(cells.length + subtrees.length);
    this.#storeBoxes(boxes);
    this.nodes = TlasBlock.build(memory, boxes, UPPER_LEVELS);
    const { pointers, leafSlots } = this.nodes.arrays;
    for (let i = 0; i < cells.length; i++) pointers[leafSlots[i]] = cells[i].root;
    subtrees.forEach(({ cell, slot }, i) => {
      pointers[leafSlots[cells.length + i]] = slot < 0 ? cell.root : cell.arrays.pointers[slot];
    });
    this.nodes.write();
  }

  refit(): void {
    this.#storeBoxes(this.nodes.arrays.boxes, this.nodes.arrays.leafSlots);
    this.nodes.write();
  }

  /** Stores each leaf's box in its slot, or with no `leafSlots` one after another. */
  #storeBoxes(out: Float32Array, leafSlots?: Int32Array): void {
    const cells = this.#cells;
    for (let i = 0; i < cells.length; i++) cells[i].storeBox(-1, out, (leafSlots ? leafSlots[i] : i) * BOX);
    let leaf = cells.length;
    for (const { cell, slot } of this.#subtrees)
      cell.storeBox(slot, out, (leafSlots ? leafSlots[leaf++] : leaf++) * BOX);
  }
}
