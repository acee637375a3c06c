import { BOX, boxArea } from '../boxes.js';
import { Partition, removeFromBvh, type TlasState } from './partition.js';
import type { Heap } from '../heap.js';
import { InstanceTable, type InstanceStyle } from './instances.js';
import { POINTER_NONE } from '../layout.gen.js';
import { RECORD_WORDS } from '../nodes.js';
import type { RefitJob, BvhEditor } from '../bvh-editor.js';
import type { StoredMesh } from '../blas/stored-mesh.js';
import { scratchBoxes, TlasBlock } from './tlas-block.js';

export interface TlasOptions {
  /** Whether the TLAS may point at subtrees of BLASes and cells, and not only at their roots. */
  rebraids?: boolean;
  /** Whether an instance is bounded by its mesh's sphere and cylinder as well as by its box. */
  tightBounds?: boolean;
}

/** The most instances in a cell. Larger cells take longer to rebuild, and smaller ones longer to join. */
const STATIC_CELL_SIZE = 1024;
const MOVING_CELL_SIZE = 256;
/** A frame builds this many static instances into BVHs, and rewrites this many after the origin has moved. */
const BUILT_PER_FRAME = 768;
const REWRITTEN_PER_FRAME = 2048;
/**
 * An instance counts as static again after this many frames. With fewer, one that pauses would rebuild cells for
 * nothing.
 */
const REST_FRAMES = 600;
/** At this interval, resting instances become static, and cells that did not fit are tried again. */
const REVIEW_FRAMES = 64;

/**
 * The BVH over all instances. Static, moving and deforming instances each have a partition, so that a frame's work
 * follows what changed in it.
 */
export class Tlas {
  readonly table: InstanceTable;
  /** The box of all instances in GPU space, unless the world is empty. */
  box: Float32Array | undefined;
  readonly #state: TlasState;
  readonly #editor: BvhEditor;
  readonly #static: Partition;
  readonly #moving: Partition;
  readonly #deforming: Partition;
  readonly #partitions: readonly Partition[];
  /** For each instance: the frame of its last move, and whether it is hidden from rays. */
  readonly #movedAt: number[] = [];
  readonly #hidden: boolean[] = [];
  #root: TlasBlock | undefined;
  #frame = 0;
  #deformersWereWritten = false;

  constructor(heap: Heap, editor: BvhEditor, { rebraids = true, tightBounds = true }: TlasOptions) {
    this.table = new InstanceTable(tightBounds);
    this.#editor = editor;
    this.#state = {
      heap,
      table: this.table,
      membership: { cells: [], indices: [] },
      bvhs: [],
      members: [],
      origin: new Float64Array(3),
      rebraids,
      worldArea: 0,
      arrivals: 0,
    };
    this.#partitions = [STATIC_CELL_SIZE, MOVING_CELL_SIZE, MOVING_CELL_SIZE].map(
      (size) => new Partition(this.#state, size),
    );
    [this.#static, this.#moving, this.#deforming] = this.#partitions;
  }

  get origin(): Float64Array {
    return this.#state.origin;
  }

  /** Whether static instances wait for their cells to be built. */
  get pending(): boolean {
    return this.#static.cells.dirty.size > 0;
  }

  /** The reason why some instances are left out, if any are. */
  get error(): Error | undefined {
    return this.#state.error;
  }

  /** Adds an instance, and returns its index. `world_from_object` is three axes and a translation. */
  add(mesh: StoredMesh, world_from_object: Float64Array, style: InstanceStyle, isShown: boolean): number {
    const { table, membership, bvhs, members } = this.#state;
    const instance = table.allocate();
    membership.cells[instance] = bvhs[instance] = undefined;
    membership.indices[instance] = members[instance] = 0;
    this.#movedAt[instance] = -REST_FRAMES;
    this.#hidden[instance] = !isShown;
    table.setMesh(instance, mesh);
    table.setMatrix(instance, world_from_object);
    table.setStyle(instance, style);
    this.#assign(instance);
    return instance;
  }

  move(instance: number, world_from_object: Float64Array): void {
    this.table.setMatrix(instance, world_from_object);
    this.#movedAt[instance] = this.#frame;
    this.#assign(instance);
  }

  /** Sets an instance's mesh and style. Returns whether either changed. */
  restyle(instance: number, mesh: StoredMesh, style: InstanceStyle): boolean {
    const { table, bvhs, members, membership } = this.#state;
    const isNewMesh = table.meshes[instance] !== mesh;
    if (!table.setStyle(instance, style) && !isNewMesh) return false;
    const bvh = bvhs[instance];
    if (bvh) bvh.isOutdated = true;
    if (!isNewMesh) return true;
    table.setMesh(instance, mesh);
    if (bvh?.isRebraided(members[instance])) {
      // It must be traced again in this frame, which only the moving partition guarantees.
      this.#unassign(instance);
      this.#movedAt[instance] = this.#frame;
    }
    const cell = membership.cells[instance];
    cell?.cells.dirty.add(cell);
    this.#assign(instance);
    return true;
  }

  show(instance: number, isShown: boolean): void {
    if (this.#hidden[instance] !== isShown) return;
    this.#hidden[instance] = !isShown;
    this.#assign(instance);
  }

  isShown(instance: number): boolean {
    return !this.#hidden[instance];
  }

  remove(instance: number): void {
    this.#unassign(instance);
    this.table.free(instance);
  }

  /** Takes the instances of a removed mesh out of the TLAS. They keep their indices. */
  forget(mesh: StoredMesh): void {
    if (mesh.instanceCount === 0) return;
    this.table.meshes.forEach((other, instance) => other === mesh && this.#unassign(instance));
  }

  /** Brings the GPU up to date, within a frame's budget. Returns whether any instance was added. */
  commit(origin: ArrayLike<number>, eye: ArrayLike<number>): boolean {
    const state = this.#state;
    const { arrivals } = state;
    if (++this.#frame % REVIEW_FRAMES === 0) this.#review();
    const rebased = this.#rebase(origin, eye);
    for (const partition of [this.#moving, this.#deforming]) {
      partition.rebuildDegraded();
      partition.build(Infinity, eye);
    }
    this.#static.build(rebased && this.#static.bvhs.size > 1 ? 0 : BUILT_PER_FRAME, eye);
    const changes = this.#partitions.map((partition) => partition.flush());
    if (changes.includes(true) || rebased) {
      this.#join();
      this.#deformersWereWritten = this.#deforming.topBlock !== undefined;
    }
    return state.arrivals > arrivals;
  }

  /**
   * Returns the TLAS's stages of a GPU refit, from the bottom up. The CPU knows only rough bounds for a deforming mesh,
   * so its nodes need a refit whenever the CPU has written them, as well as when a mesh has changed.
   */
  takeRefitJobs(meshesChanged: boolean): RefitJob[][] {
    if (!meshesChanged && !this.#deformersWereWritten) return [];
    this.#deformersWereWritten = false;
    const { bvhs, upper, topBlock } = this.#deforming;
    const stages = topBlock ? [Array.from(bvhs, ({ nodes }) => nodes), [upper?.nodes], [this.#root]] : [];
    return stages.map((blocks) =>
      blocks.flatMap((nodes) => (nodes ? [{ firstNode: nodes.block.start, levelStarts: nodes.levelStarts }] : [])),
    );
  }

  #unassign(instance: number): void {
    this.#state.membership.cells[instance]?.cells.remove(instance);
    removeFromBvh(this.#state, instance);
  }

  /** Puts an instance in the partition where it belongs, or in none if rays cannot hit it. */
  #assign(instance: number): void {
    const { table, membership, bvhs } = this.#state;
    if (!table.measure(instance) || this.#hidden[instance]) return this.#unassign(instance);
    const isMoving = this.#frame - this.#movedAt[instance] < REST_FRAMES;
    const { cells } = table.meshes[instance]!.blas!.levelStarts
      ? this.#deforming
      : isMoving
        ? this.#moving
        : this.#static;
    const bvh = bvhs[instance];
    if (membership.cells[instance]?.cells !== cells) {
      this.#unassign(instance);
      cells.add(instance);
    } else if (bvh) {
      bvh.isOutdated = true;
    }
  }

  #review(): void {
    const { cells } = this.#moving;
    for (const cell of cells.all) {
      for (const instance of cell.members.filter((member) => this.#frame - this.#movedAt[member] >= REST_FRAMES)) {
        cells.remove(instance);
        this.#static.cells.add(instance);
      }
    }
    this.#state.error = undefined;
    for (const partition of this.#partitions) partition.retryRefused();
  }

  /** Moves the origin. The nearest cells are rewritten, and the others are shifted on the GPU until their turn. */
  #rebase(origin: ArrayLike<number>, eye: ArrayLike<number>): boolean {
    const own = this.#state.origin;
    const rebased = own[0] !== origin[0] || own[1] !== origin[1] || own[2] !== origin[2];
    const delta = rebased ? Array.from(own, (old, axis) => old - origin[axis]) : undefined;
    own.set(origin);
    const shifted = [];
    for (const partition of this.#partitions) {
      for (const bvh of partition.bvhs) {
        if (delta) {
          bvh.nodes.noteShift(delta);
          bvh.isShifted = true;
          bvh.isOutdated ||= partition !== this.#static;
        }
        if (bvh.isShifted && !bvh.isOutdated) shifted.push(bvh);
      }
    }
    if (shifted.length === 0) return rebased;
    const box = scratchBoxes(1);
    const ranked = shifted.map((bvh) => {
      bvh.nodes.storeBox(-1, box, 0);
      const gap = (axis: number): number =>
        Math.max(0, box[axis] + own[axis] - eye[axis], eye[axis] - own[axis] - box[axis + 3]);
      return { bvh, distance: gap(0) + gap(1) + gap(2) };
    });
    let left = REWRITTEN_PER_FRAME;
    for (const { bvh } of ranked.sort((a, b) => a.distance - b.distance)) {
      if (left <= 0) break;
      left -= bvh.size;
      bvh.isOutdated = true;
    }
    const later = shifted.filter(({ isOutdated }) => !isOutdated).map(({ nodes }) => nodes);
    if (delta && later.length > 0) this.#editor.shift(later, delta);
    return rebased;
  }

  /** Joins the partitions under one root node, and points the header at that. */
  #join(): void {
    const state = this.#state;
    const partitions = this.#partitions.filter(({ topBlock }) => topBlock);
    // A refit on the GPU reads a partition's box from its top node, so that node cannot be skipped.
    const pointers = partitions.map(
      (partition) => (this.#deforming.topBlock ? undefined : partition.loneEntry) ?? partition.topBlock!.root,
    );
    const boxes = scratchBoxes(partitions.length);
    partitions.forEach(({ topBlock }, i) => topBlock!.storeBox(-1, boxes, i * BOX));
    this.#root?.release();
    this.#root = undefined;
    if (partitions.length > 1) {
      try {
        this.#root = new TlasBlock(state.heap, boxes, 1);
        this.#root.write((partition) => pointers[partition]);
      } catch (error) {
        state.error = error as Error;
      }
    }
    this.#root?.storeBox(-1, boxes, 0);
    this.box = partitions.length > 0 ? boxes.slice(0, BOX) : undefined;
    state.worldArea = this.box ? boxArea(this.box, 0) : 0;
    const header = new Uint32Array(RECORD_WORDS);
    header[0] = this.#root?.root ?? pointers[0] ?? POINTER_NONE;
    state.heap.write(0, header);
  }
}
