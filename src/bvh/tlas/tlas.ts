import { BOX, boxArea } from '../boxes.js';
import { Forest, leaveTree, type Ground } from './partition.js';
import type { Heap } from '../heap.js';
import { InstanceTable, type InstanceStyle } from './instances.js';
import { POINTER_NONE } from '../layout.gen.js';
import { RECORD_WORDS } from '../nodes.js';
import type { RefitJob, TreeEditor } from '../bvh-editor.js';
import type { StoredMesh } from '../blas/stored-mesh.js';
import { scratchBoxes, TopBlock } from './tlas-block.js';

export interface TopTreeOptions {
  /** False enters meshes and cells only at their roots. */
  opensBranches?: boolean;
  /** False bounds an instance by its mesh's box alone. */
  tightBounds?: boolean;
}

/** The most instances in a cell. Larger cells take longer to rebuild, and smaller ones longer to join. */
const STILL_CELL = 1024;
const MOVING_CELL = 256;
/** Still instances built into trees in a frame, and likewise rewritten after the origin has moved. */
const BUILT_PER_FRAME = 768;
const REWRITTEN_PER_FRAME = 2048;
/** An instance counts as still again after this many frames. Sooner, and one that pauses rebuilds cells for nothing. */
const REST_FRAMES = 600;
/** How often those are looked for, and cells that did not fit are tried again. */
const REVIEW_FRAMES = 64;

/**
 * The tree over all instances. Those that stand still, those that move and those that deform each have a forest,
 * so that a frame's work follows what changed in it.
 */
export class TopTree {
  readonly table: InstanceTable;
  /** Of everything, in GPU space; none if the world is empty. */
  box: Float32Array | undefined;
  readonly #ground: Ground;
  readonly #editor: TreeEditor;
  readonly #still: Forest;
  readonly #moving: Forest;
  readonly #deforming: Forest;
  readonly #forests: readonly Forest[];
  /** By slot: the frame of its last move, and whether it is kept from the rays. */
  readonly #movedAt: number[] = [];
  readonly #hidden: boolean[] = [];
  #summit: TopBlock | undefined;
  #frame = 0;
  #deformersWereWritten = false;

  constructor(heap: Heap, editor: TreeEditor, { opensBranches = true, tightBounds = true }: TopTreeOptions) {
    this.table = new InstanceTable(tightBounds);
    this.#editor = editor;
    this.#ground = {
      heap,
      table: this.table,
      membership: { regions: [], places: [] },
      trees: [],
      members: [],
      origin: new Float64Array(3),
      opensBranches,
      worldArea: 0,
      arrivals: 0,
    };
    this.#forests = [STILL_CELL, MOVING_CELL, MOVING_CELL].map((size) => new Forest(this.#ground, size));
    [this.#still, this.#moving, this.#deforming] = this.#forests;
  }

  get origin(): Float64Array {
    return this.#ground.origin;
  }

  /** Whether still instances wait for their cells to be built. */
  get pending(): boolean {
    return this.#still.cells.dirty.size > 0;
  }

  /** Why some instances are left out. */
  get error(): Error | undefined {
    return this.#ground.error;
  }

  /** `world_from_object` is three axes and a translation. Returns the instance's slot. */
  add(mesh: StoredMesh, world_from_object: Float64Array, style: InstanceStyle, isShown: boolean): number {
    const { table, membership, trees, members } = this.#ground;
    const slot = table.allocate();
    membership.regions[slot] = trees[slot] = undefined;
    membership.places[slot] = members[slot] = 0;
    this.#movedAt[slot] = -REST_FRAMES;
    this.#hidden[slot] = !isShown;
    table.setMesh(slot, mesh);
    table.setMatrix(slot, world_from_object);
    table.setStyle(slot, style);
    this.#settle(slot);
    return slot;
  }

  move(slot: number, world_from_object: Float64Array): void {
    this.table.setMatrix(slot, world_from_object);
    this.#movedAt[slot] = this.#frame;
    this.#settle(slot);
  }

  /** True if anything differs. */
  restyle(slot: number, mesh: StoredMesh, style: InstanceStyle): boolean {
    const { table, trees, members, membership } = this.#ground;
    const isNewMesh = table.meshes[slot] !== mesh;
    if (!table.setStyle(slot, style) && !isNewMesh) return false;
    const tree = trees[slot];
    if (tree) tree.isOutdated = true;
    if (!isNewMesh) return true;
    table.setMesh(slot, mesh);
    if (tree?.isOpened(members[slot])) {
      // It must be shown again in this frame, as only what moves is sure to be.
      this.#leave(slot);
      this.#movedAt[slot] = this.#frame;
    }
    const cell = membership.regions[slot];
    cell?.cells.dirty.add(cell);
    this.#settle(slot);
    return true;
  }

  show(slot: number, isShown: boolean): void {
    if (this.#hidden[slot] !== isShown) return;
    this.#hidden[slot] = !isShown;
    this.#settle(slot);
  }

  isShown(slot: number): boolean {
    return !this.#hidden[slot];
  }

  remove(slot: number): void {
    this.#leave(slot);
    this.table.free(slot);
  }

  /** Takes the instances of a mesh that is gone out of the trees. They keep their slots. */
  forget(mesh: StoredMesh): void {
    if (mesh.instanceCount === 0) return;
    this.table.meshes.forEach((other, slot) => other === mesh && this.#leave(slot));
  }

  /** Brings the GPU up to date, within a frame's allowance. True if instances appeared. */
  commit(origin: ArrayLike<number>, eye: ArrayLike<number>): boolean {
    const ground = this.#ground;
    const { arrivals } = ground;
    if (++this.#frame % REVIEW_FRAMES === 0) this.#review();
    const rebased = this.#rebase(origin, eye);
    for (const forest of [this.#moving, this.#deforming]) {
      forest.renewDecayed();
      forest.build(Infinity, eye);
    }
    this.#still.build(rebased && this.#still.trees.size > 1 ? 0 : BUILT_PER_FRAME, eye);
    const changes = this.#forests.map((forest) => forest.flush());
    if (changes.includes(true) || rebased) {
      this.#join();
      this.#deformersWereWritten = this.#deforming.top !== undefined;
    }
    return ground.arrivals > arrivals;
  }

  /**
   * The top tree's part of a refit on the GPU, in stages from the bottom. The CPU knows only roughly where a
   * deforming mesh is, so there is work whenever it has written these nodes, as well as when a mesh has changed.
   */
  takeRefitJobs(meshesChanged: boolean): RefitJob[][] {
    if (!meshesChanged && !this.#deformersWereWritten) return [];
    this.#deformersWereWritten = false;
    const { trees, crown, top } = this.#deforming;
    const stages = top ? [Array.from(trees, ({ nodes }) => nodes), [crown?.nodes], [this.#summit]] : [];
    return stages.map((blocks) =>
      blocks.flatMap((nodes) => (nodes ? [{ firstNode: nodes.block.start, levelStarts: nodes.levelStarts }] : [])),
    );
  }

  #leave(slot: number): void {
    this.#ground.membership.regions[slot]?.cells.remove(slot);
    leaveTree(this.#ground, slot);
  }

  /** Puts an instance in the forest where it belongs, or in none. */
  #settle(slot: number): void {
    const { table, membership, trees } = this.#ground;
    if (!table.measure(slot) || this.#hidden[slot]) return this.#leave(slot);
    const isMoving = this.#frame - this.#movedAt[slot] < REST_FRAMES;
    const { cells } = table.meshes[slot]!.shape!.levelStarts ? this.#deforming : isMoving ? this.#moving : this.#still;
    const tree = trees[slot];
    if (membership.regions[slot]?.cells !== cells) {
      this.#leave(slot);
      cells.add(slot);
    } else if (tree) {
      tree.isOutdated = true;
    }
  }

  #review(): void {
    const { cells } = this.#moving;
    for (const cell of cells.all) {
      for (const slot of cell.members.filter((member) => this.#frame - this.#movedAt[member] >= REST_FRAMES)) {
        cells.remove(slot);
        this.#still.cells.add(slot);
      }
    }
    this.#ground.error = undefined;
    for (const forest of this.#forests) forest.retryRefused();
  }

  /** Moves the origin. The nearest cells are written anew; the others are shifted on the GPU until their turn. */
  #rebase(origin: ArrayLike<number>, eye: ArrayLike<number>): boolean {
    const own = this.#ground.origin;
    const rebased = own[0] !== origin[0] || own[1] !== origin[1] || own[2] !== origin[2];
    const delta = rebased ? Array.from(own, (old, axis) => old - origin[axis]) : undefined;
    own.set(origin);
    const shifted = [];
    for (const forest of this.#forests) {
      for (const tree of forest.trees) {
        if (delta) {
          tree.nodes.noteShift(delta);
          tree.isShifted = true;
          tree.isOutdated ||= forest !== this.#still;
        }
        if (tree.isShifted && !tree.isOutdated) shifted.push(tree);
      }
    }
    if (shifted.length === 0) return rebased;
    const box = scratchBoxes(1);
    const ranked = shifted.map((tree) => {
      tree.nodes.storeBox(-1, box, 0);
      const gap = (axis: number): number =>
        Math.max(0, box[axis] + own[axis] - eye[axis], eye[axis] - own[axis] - box[axis + 3]);
      return { tree, distance: gap(0) + gap(1) + gap(2) };
    });
    let left = REWRITTEN_PER_FRAME;
    for (const { tree } of ranked.sort((a, b) => a.distance - b.distance)) {
      if (left <= 0) break;
      left -= tree.size;
      tree.isOutdated = true;
    }
    const later = shifted.filter(({ isOutdated }) => !isOutdated).map(({ nodes }) => nodes);
    if (delta && later.length > 0) this.#editor.shift(later, delta);
    return rebased;
  }

  /** Joins the forests under one node, and points the header at that. */
  #join(): void {
    const ground = this.#ground;
    const forests = this.#forests.filter(({ top }) => top);
    // A refit on the GPU reads a forest's box from its top node.
    const pointers = forests.map((forest) => (this.#deforming.top ? undefined : forest.loneEntry) ?? forest.top!.root);
    const boxes = scratchBoxes(forests.length);
    forests.forEach(({ top }, i) => top!.storeBox(-1, boxes, i * BOX));
    this.#summit?.release();
    this.#summit = undefined;
    if (forests.length > 1) {
      try {
        this.#summit = new TopBlock(ground.heap, boxes, 1);
        this.#summit.write((forest) => pointers[forest]);
      } catch (error) {
        ground.error = error as Error;
      }
    }
    this.#summit?.storeBox(-1, boxes, 0);
    this.box = forests.length > 0 ? boxes.slice(0, BOX) : undefined;
    ground.worldArea = this.box ? boxArea(this.box, 0) : 0;
    const header = new Uint32Array(RECORD_WORDS);
    header[0] = this.#summit?.root ?? pointers[0] ?? POINTER_NONE;
    ground.heap.write(0, header);
  }
}
