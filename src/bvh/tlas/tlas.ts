import { boxArea } from '../boxes.js';
import { NodeArrayPool } from './node-arrays.js';
import { OriginShift } from './origin-shift.js';
import { MAX_INTERIM, Partition, removeFromBvh, type TlasState } from './partition.js';
import type { Heap } from '../heap.js';
import { DEFORMING, InstanceTable, UNHITTABLE, type InstanceData } from './instances.js';
import type { RefitJob, BvhEditor } from '../bvh-editor.js';
import type { StoredMesh } from '../blas/stored-mesh.js';
import { TlasRoot } from './root.js';

export interface TlasOptions {
  /** Whether the TLAS may point at subtrees of BLASes and cells, and not only at their roots. */
  rebraids?: boolean;
  /** Whether an instance is bounded by its mesh's sphere and cylinder as well as by its box. */
  tightBounds?: boolean;
}

export interface InstanceOptions {
  /** With false, rays ignore it until it is shown. */
  isShown?: boolean;
  /** A hint. Instances that may move are stored together, which makes moving them quicker. */
  mayMove?: boolean;
}

/**
 * A frame starts no more background work once it has done this much, counted in instances built into a BVH. Edits and
 * moving instances come first, and are never put off.
 */
const FRAME_BUDGET = 256;
/** The cost of other work on one instance, in the same unit. */
const ADD_COST = 1 / 4;
const ASSIGN_COST = 1 / 8;
const REMOVE_COST = 1 / 8;
const REWRITE_COST = 1 / 2;
/** Background work gets a budget in one of this many frames, however busy they are. */
const MAX_STARVED_FRAMES = 4;
/**
 * A cell is built in one piece, which would make a busy frame much longer. So background work waits out a burst of frames
 * whose edits cost more than this, unless it goes on for more than that many frames. It then still waits out a frame
 * that costs over twice as much as the one before.
 */
const BURST_COST = 32;
const MAX_BURST_FRAMES = 64;
/** A scene of up to this many static instances has no budget, and so is never late. */
const SMALL_SCENE = 1024;
/** This many instances may stay out of the BVHs of their cells. */
const MAX_STRAYS = 4;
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
  readonly #state: TlasState;
  readonly #originShift: OriginShift;
  readonly #static: Partition;
  readonly #moving: Partition;
  readonly #deforming: Partition;
  readonly #partitions: readonly Partition[];
  /** For each instance: the frame of its last move, and whether it is hidden from rays. */
  readonly #movedAt: number[] = [];
  readonly #hidden: boolean[] = [];
  /** The instances that became static since the last commit. The list stops at one more than can be shown early. */
  readonly #newcomers: number[] = [];
  /** Those for which no cell is to be built, if the interim BVH takes them. */
  readonly #strays: number[] = [];
  /** The cost of the edits since the last commit. */
  #spent = 0;
  /** Instances that were added in bulk, and are not yet in a cell. */
  readonly #unassigned: number[] = [];
  /** The last frame that had a budget for background work. */
  #fedFrame = 0;
  #burstFrames = 0;
  #lastSpent = 0;
  readonly #root: TlasRoot;
  #frame = 0;
  #deformersWereWritten = false;
  /** Whether an instance has joined the moving or the deforming partition since the last commit. */
  #hasNewMovers = false;

  constructor(heap: Heap, editor: BvhEditor, { rebraids = true, tightBounds = true }: TlasOptions) {
    this.table = new InstanceTable(tightBounds);
    this.#originShift = new OriginShift(editor);
    this.#state = {
      heap,
      pool: new NodeArrayPool(),
      table: this.table,
      membership: { cells: [], indices: [] },
      bvhs: [],
      members: [],
      origin: new Float64Array(3),
      rebraids,
      worldArea: 0,
      arrivals: 0,
      builtCount: 0,
    };
    this.#root = new TlasRoot(this.#state);
    this.#partitions = [true, false, false].map((isStatic) => new Partition(this.#state, isStatic));
    [this.#static, this.#moving, this.#deforming] = this.#partitions;
  }

  /** The box of all instances in GPU space, unless the world is empty. */
  get box(): Float32Array | undefined {
    return this.#root.box;
  }

  get origin(): Float64Array {
    return this.#state.origin;
  }

  /** Whether static instances wait for their cells to be built. */
  get pending(): boolean {
    return this.#unassigned.length > 0 || this.#static.cells.dirty.size > 0;
  }

  /** The reason why some instances are left out, if any are. */
  get error(): Error | undefined {
    return this.#state.error;
  }

  /** Adds an instance, and returns its index. `world_from_object` is three axes and a translation. */
  add(
    mesh: StoredMesh,
    world_from_object: Float64Array,
    data: InstanceData,
    { isShown = true, mayMove = false }: InstanceOptions = {},
  ): number {
    const { table, membership, bvhs, members } = this.#state;
    const instance = table.allocate(mayMove);
    membership.cells[instance] = bvhs[instance] = undefined;
    membership.indices[instance] = members[instance] = 0;
    this.#movedAt[instance] = -REST_FRAMES;
    this.#hidden[instance] = !isShown;
    table.setMesh(instance, mesh);
    table.setMatrix(instance, world_from_object);
    table.setData(instance, data);
    this.#spent += ADD_COST;
    if (this.#newcomers.length > MAX_INTERIM && !mesh.blas?.levelStarts) this.#unassigned.push(instance);
    else this.#assign(instance);
    return instance;
  }

  move(instance: number, world_from_object: Float64Array): void {
    this.table.setMatrix(instance, world_from_object);
    this.#movedAt[instance] = this.#frame;
    this.#assign(instance);
  }

  /** Sets an instance's mesh and data. Returns whether either changed. */
  setData(instance: number, mesh: StoredMesh, data: InstanceData): boolean {
    const { table, bvhs, members, membership } = this.#state;
    const isNewMesh = table.meshes[instance] !== mesh;
    if (!table.setData(instance, data) && !isNewMesh) return false;
    const bvh = bvhs[instance];
    bvh?.invalidate();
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
    this.#spent += REMOVE_COST;
  }

  /** Takes the instances of a released mesh out of the TLAS. They keep their indices. */
  forget(mesh: StoredMesh): void {
    if (mesh.instanceCount === 0) return;
    this.table.meshes.forEach((other, instance) => {
      if (other !== mesh) return;
      this.#unassign(instance);
      this.table.setMesh(instance, mesh);
    });
  }

  /** Counts work from outside the TLAS against the next commit's budget, in instances built. */
  charge(cost: number): void {
    this.#spent += cost;
  }

  /** Brings the GPU up to date, within `frames` times a frame's budget. Returns whether any instance was added. */
  commit(origin: ArrayLike<number>, eye: ArrayLike<number>, frames = 1): boolean {
    const state = this.#state;
    const { arrivals, builtCount } = state;
    if (++this.#frame % REVIEW_FRAMES === 0) this.#review();
    const rebased = this.#rebase(origin, eye);
    // A degraded cell is only slower to trace, so a busy frame leaves it as it is.
    const renews = !this.#waitsOut(this.#spent) && (this.#spent < FRAME_BUDGET || this.#frame % REVIEW_FRAMES === 1);
    for (const partition of [this.#moving, this.#deforming]) {
      if (renews) partition.renewDegraded();
      // Only new members cannot wait. The others are in their old BVHs meanwhile.
      partition.build(this.#hasNewMovers ? Infinity : FRAME_BUDGET, eye);
    }
    this.#hasNewMovers = false;
    const spent = this.#spent + state.builtCount - builtCount;
    const waits = frames <= 1 && this.#waitsOut(spent);
    this.#burstFrames = frames <= 1 && spent > BURST_COST ? this.#burstFrames + 1 : 0;
    this.#lastSpent = spent;
    const isStarved = this.#frame - this.#fedFrame >= MAX_STARVED_FRAMES;
    this.#advanceStatic(waits ? 0 : frames * FRAME_BUDGET - (isStarved ? 0 : spent), eye);
    this.table.hasReplacedMeshes = false;
    this.#spent = 0;
    const changes = this.#partitions.map((partition) => partition.flush(rebased));
    if (changes.includes(true)) {
      this.#deformersWereWritten = this.#deforming.topBlock !== undefined;
      this.#root.update(this.#partitions, this.#deformersWereWritten);
      state.worldArea = this.box ? boxArea(this.box, 0) : 0;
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
    const stages = topBlock ? [Array.from(bvhs, ({ nodes }) => nodes), [upper?.nodes], [this.#root.nodes]] : [];
    return stages.map((blocks) =>
      blocks.flatMap((nodes) => (nodes ? [{ firstNode: nodes.block.start, levelStarts: nodes.levelStarts }] : [])),
    );
  }

  /** Whether work that can wait is to do so, in a frame that has cost `spent`. */
  #waitsOut(spent: number): boolean {
    return spent > BURST_COST && (this.#burstFrames < MAX_BURST_FRAMES || spent > 2 * this.#lastSpent);
  }

  /** Does the background work on static instances that `budget` allows. */
  #advanceStatic(budget: number, eye: ArrayLike<number>): void {
    const unassigned = this.#unassigned;
    const newcomers = this.#newcomers.length <= MAX_INTERIM ? this.#newcomers.slice() : [];
    let left = this.#static.cells.instanceCount + unassigned.length <= SMALL_SCENE ? Infinity : budget;
    if (left > 0) {
      this.#fedFrame = this.#frame;
      // Nothing is built until these are in cells, so a large number of them is worked off in a few frames.
      const count = Math.min(unassigned.length, Math.max(left / ASSIGN_COST, unassigned.length / 4));
      for (let i = 0; i < count; i++) {
        const instance = unassigned.pop()!;
        if (!this.#state.membership.cells[instance]) this.#assign(instance);
      }
      left = this.#static.build(left - count * ASSIGN_COST, eye);
      this.#originShift.rewrite(left / REWRITE_COST);
    }
    this.#static.showEarly(newcomers);
    this.#newcomers.length = 0;
    for (const instance of this.#strays.splice(0)) {
      const cell = this.#state.membership.cells[instance];
      if (cell && !this.#state.bvhs[instance]) cell.cells.dirty.add(cell);
    }
  }

  #unassign(instance: number): void {
    this.#state.membership.cells[instance]?.cells.remove(instance);
    removeFromBvh(this.#state, instance);
  }

  /** Puts an instance in the partition where it belongs, or in none if rays cannot hit it. */
  #assign(instance: number): void {
    const { table, membership, bvhs } = this.#state;
    const kind = table.measure(instance);
    if (kind === UNHITTABLE || this.#hidden[instance]) return this.#unassign(instance);
    const isMoving = this.#frame - this.#movedAt[instance] < REST_FRAMES;
    const partition = kind === DEFORMING ? this.#deforming : isMoving ? this.#moving : this.#static;
    if (membership.cells[instance]?.cells === partition.cells) return bvhs[instance]?.invalidate();
    this.#unassign(instance);
    const { cells } = partition;
    const dirtyCount = cells.dirty.size;
    cells.add(instance);
    if (partition === this.#static && cells.dirty.size > dirtyCount) this.#spareCell(instance);
    if (partition !== this.#static) this.#hasNewMovers = true;
    else if (this.#newcomers.length <= MAX_INTERIM) this.#newcomers.push(instance);
  }

  /** A few new instances stay in the interim BVH, since building a large cell for each would make its frame long. */
  #spareCell(instance: number): void {
    const { cells, interimCount } = this.#static;
    const cell = this.#state.membership.cells[instance]!;
    const isLarge = cells.instanceCount > SMALL_SCENE && cell.members.length > FRAME_BUDGET;
    if (!isLarge || interimCount + this.#strays.length >= MAX_STRAYS) return;
    cells.dirty.delete(cell);
    this.#strays.push(instance);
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

  /** Moves the origin. Returns whether it differs from the last. */
  #rebase(origin: ArrayLike<number>, eye: ArrayLike<number>): boolean {
    const own = this.#state.origin;
    if (own[0] === origin[0] && own[1] === origin[1] && own[2] === origin[2]) return false;
    const delta = Array.from(own, (old, axis) => old - origin[axis]);
    own.set(origin);
    for (const bvh of [...this.#moving.bvhs, ...this.#deforming.bvhs]) bvh.invalidate();
    const eyeInGpuSpace = Array.from(own, (value, axis) => eye[axis] - value);
    this.#originShift.shift(this.#static.bvhs, delta, eyeInGpuSpace);
    this.#spent += FRAME_BUDGET;
    return true;
  }
}
