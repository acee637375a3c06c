import { nextTask } from '../util/scheduler.js';
import type { Graph } from '../gpu/graph.js';
import { BuildQueue } from './blas/build-queue.js';
import { Heap } from './heap.js';
import type { InstanceData } from './tlas/instances.js';
import { TRIANGLE_BYTES, type MeshSource } from './blas/mesh.js';
import { RECORD_BYTES } from './nodes.js';
import { ShapeStore } from './procedural/shape-store.js';
import { StoredMesh, type Heaps, type TracedMesh } from './blas/stored-mesh.js';
import { startThread, type StartThread } from './blas/threads.js';
import { Tlas, type InstanceOptions, type TlasOptions } from './tlas/tlas.js';
import { BvhEditor, type EditBindings } from './bvh-editor.js';

export type { InstanceData, MeshSource, TracedMesh };

export type Point = [x: number, y: number, z: number];

export interface Bounds {
  min: Point;
  max: Point;
}

export type AcceleratorBindings = Record<'bvhNodes' | 'bvhTriangles0' | 'bvhTriangles1', GPUBuffer> & {
  shapeTexels: GPUTexture;
};

export interface AcceleratorOptions extends TlasOptions {
  /** The most bytes in a binding, if fewer than the device allows. */
  bindingBytes?: number;
  startThread?: StartThread;
}

/** A frame uploads this many bytes of meshes. More would bring them in sooner, and hold the main thread longer. */
const UPLOAD_BYTES_PER_FRAME = 8 * 2 ** 20;
/** Between two yields, `settle` does as much building as this many frames would. */
const BLAS_FRAMES_PER_TASK = 2;
const TLAS_FRAMES_PER_TASK = 4;
/** A triangle that is built into a BLAS costs this share of an instance that is built into the TLAS. */
const TRIANGLE_COST = 1 / 2;
/** The traversal stack has 24 bits for a node's address. */
const MAX_BINDING_BYTES = 2 ** 24 * RECORD_BYTES;

/** The traced geometry: a BLAS for each mesh, under one TLAS of instances. `traverse.wesl` reads it. */
export class Accelerator {
  /** Terrain and impostors. Each is represented in the BVH by a proxy mesh of one triangle. */
  readonly shapes: ShapeStore;
  readonly #heaps: Heaps;
  readonly #builds: BuildQueue;
  readonly #meshes = new Set<TracedMesh>();
  /** The meshes that are being built or uploaded, in the order in which they were added. */
  readonly #pending = new Set<StoredMesh>();
  readonly #editor: BvhEditor;
  readonly #tlas: Tlas;
  #meshWasRemoved = false;
  #eye: ArrayLike<number> = [0, 0, 0];
  #disposed = false;

  constructor(device: GPUDevice, options: AcceleratorOptions = {}) {
    const { maxStorageBufferBindingSize, maxBufferSize } = device.limits;
    const bytes = Math.min(
      options.bindingBytes ?? Infinity,
      maxStorageBufferBindingSize,
      maxBufferSize,
      MAX_BINDING_BYTES,
    );
    this.#heaps = {
      nodes: new Heap(device, 'bvh nodes', RECORD_BYTES, Math.floor(bytes / RECORD_BYTES), 1),
      triangles: new Heap(device, 'bvh triangles', TRIANGLE_BYTES, Math.floor(bytes / TRIANGLE_BYTES), 2),
    };
    this.shapes = new ShapeStore(device);
    // Record 0 is the header. A new buffer is all zeros, which is the header of an empty world.
    this.#heaps.nodes.allocate(1);
    this.#builds = new BuildQueue(options.startThread ?? startThread);
    this.#editor = new BvhEditor(device, this.#heaps);
    this.#tlas = new Tlas(this.#heaps.nodes, this.#editor, options);
  }

  /** How many meshes are neither ready nor failed. */
  get pending(): number {
    return this.#pending.size;
  }

  /** How many of the pending meshes have no BLAS yet. */
  get building(): number {
    return [...this.#pending].filter(({ job }) => job).length;
  }

  /** Whether instances wait for a later `commit`. */
  get hasBacklog(): boolean {
    return this.#tlas.pending && !this.#disposed;
  }

  /** The reason why some instances are not traced, if any are left out. */
  get error(): Error | undefined {
    return this.#tlas.error;
  }

  /** Each instance's transform, as three axes and a translation. Adding an instance may replace the array. */
  get matrices(): Float64Array {
    return this.#tlas.table.matrices;
  }

  /** The box of all instances as of the last `commit`, in absolute world space. */
  get bounds(): Bounds | undefined {
    const box = this.#disposed ? undefined : this.#tlas.box;
    const [x, y, z] = this.#tlas.origin;
    return box && { min: [box[0] + x, box[1] + y, box[2] + z], max: [box[3] + x, box[4] + y, box[5] + z] };
  }

  /** `upload`, `settle` and `commit` may replace the buffers: read this after them. */
  get bindings(): AcceleratorBindings {
    const [bvhTriangles0, bvhTriangles1] = this.#heaps.triangles.buffers;
    return { bvhNodes: this.#heaps.nodes.buffers[0], bvhTriangles0, bvhTriangles1, shapeTexels: this.shapes.texture };
  }

  get editBindings(): EditBindings {
    return this.#editor.bindings;
  }

  get bytes(): number {
    return this.#disposed ? 0 : this.#heaps.nodes.bytes + this.#heaps.triangles.bytes + this.shapes.bytes;
  }

  /** Starts to build a mesh's BLAS in the background. `upload` or `settle` makes it ready. */
  addMesh(source: MeshSource): TracedMesh {
    if (this.#disposed) throw new Error('A mesh was added to an accelerator that is disposed');
    const mesh: StoredMesh = new StoredMesh(this.#heaps, source, () => this.#pending.delete(mesh));
    this.#meshes.add(mesh);
    if (mesh.job) {
      this.#pending.add(mesh);
      this.#builds.add(mesh.job);
    }
    return mesh;
  }

  /** Builds and uploads a pending mesh on this thread, however long that takes. */
  finishMesh(mesh: TracedMesh): void {
    if (!(mesh instanceof StoredMesh && this.#pending.delete(mesh))) return;
    if (mesh.job) this.#builds.finish(mesh.job);
    // The TLAS must not point into memory that this mesh is about to get.
    if (this.#meshWasRemoved) this.#commit(this.#tlas.origin, this.#eye, 0);
    mesh.upload(Infinity);
  }

  /** Frees a mesh at any stage. Its instances leave the world at the next `upload` or `commit`. */
  removeMesh(mesh: TracedMesh): void {
    if (!(mesh instanceof StoredMesh && this.#meshes.delete(mesh))) return;
    if (mesh.job) this.#builds.cancel(mesh.job);
    this.#pending.delete(mesh);
    const { ready } = mesh;
    mesh.release();
    this.#tlas.forget(mesh);
    this.#meshWasRemoved ||= ready && this.#tlas.table.hasReplacedMeshes;
  }

  /** Starts builds and uploads finished ones, within one frame's budget. Returns whether a mesh became ready. */
  upload(): boolean {
    if (this.#disposed) return false;
    // The TLAS must not point into memory that another mesh is about to get.
    if (this.#meshWasRemoved) this.#commit(this.#tlas.origin, this.#eye, 0);
    this.#builds.renewBudget();
    let budget = UPLOAD_BYTES_PER_FRAME;
    let anyReady = false;
    for (const mesh of this.#pending) {
      if (budget <= 0) break;
      budget -= mesh.upload(budget);
      if (mesh.ready || mesh.error) this.#pending.delete(mesh);
      anyReady ||= mesh.ready;
    }
    return anyReady;
  }

  /** Resolves when no mesh or instance is pending, or on disposal. It works in slices, between which other tasks run. */
  async settle(): Promise<void> {
    // Uploading waits for every build, so that addresses do not depend on which worker finishes first.
    const isBuilding = (): boolean => [...this.#pending].some(({ job }) => job !== undefined);
    while (this.#pending.size > 0) {
      this.#builds.renewBudget(BLAS_FRAMES_PER_TASK);
      if (isBuilding()) {
        await this.#builds.progress();
      } else {
        this.upload();
        if (this.#pending.size > 0) await nextTask();
      }
    }
    // The first tasks are short, since code that has not run before is several times as slow.
    for (let frames = 1; this.hasBacklog; frames++) {
      this.#commit(this.#tlas.origin, this.#eye, Math.min(frames, TLAS_FRAMES_PER_TASK));
      if (this.hasBacklog) await nextTask();
    }
  }

  /**
   * Adds an instance of a mesh that is ready, and returns its index. `world_from_object` is three axes and a
   * translation. Rays ignore an instance whose transform is singular or not finite.
   */
  addInstance(
    mesh: TracedMesh,
    world_from_object: Float64Array,
    data: InstanceData,
    options?: InstanceOptions,
  ): number {
    return this.#tlas.add(mesh as StoredMesh, world_from_object, data, options);
  }

  moveInstance(instance: number, world_from_object: Float64Array): void {
    this.#tlas.move(instance, world_from_object);
  }

  /** Stores the centre and the radius of an instance's mesh, in the mesh's space. Returns false unless that is rigid. */
  storeRigidSphere(instance: number, out: Float64Array): boolean {
    return this.#tlas.table.storeRigidSphere(instance, out);
  }

  /** Sets an instance's mesh and data. Returns whether either changed. */
  setInstanceData(instance: number, mesh: TracedMesh, data: InstanceData): boolean {
    return this.#tlas.setData(instance, mesh as StoredMesh, data);
  }

  showInstance(instance: number, isShown: boolean): void {
    this.#tlas.show(instance, isShown);
  }

  isInstanceShown(instance: number): boolean {
    return this.#tlas.isShown(instance);
  }

  removeInstance(instance: number): void {
    this.#tlas.remove(instance);
  }

  /**
   * Brings the TLAS on the GPU up to date, once a frame. GPU space is world space minus `origin`. A large number of new
   * instances is added over several frames, those nearest to `eye` first. Returns whether any were added.
   */
  commit(origin: ArrayLike<number>, eye: ArrayLike<number> = origin): boolean {
    return this.#commit(origin, eye, 1);
  }

  /**
   * Adds the passes that refit the BLAS of each `deformed` mesh to its rewritten triangles, and then the TLAS. It must
   * follow each `commit`. Returns whether it added any.
   */
  refit(graph: Graph, deformed: readonly TracedMesh[]): boolean {
    const meshJobs = (deformed as readonly StoredMesh[]).flatMap(({ firstNode, blas }) =>
      blas?.levelStarts ? [{ firstNode, levelStarts: blas.levelStarts }] : [],
    );
    const stages = [meshJobs, ...this.#tlas.takeRefitJobs(meshJobs.length > 0)];
    this.#editor.refit(graph, stages);
    return stages.some((jobs) => jobs.length > 0);
  }

  dispose(): void {
    for (const mesh of this.#meshes) if (mesh instanceof StoredMesh) mesh.release();
    this.#meshes.clear();
    this.#pending.clear();
    this.#disposed = true;
    this.shapes.dispose();
    for (const owned of [this.#builds, this.#editor, this.#heaps.nodes, this.#heaps.triangles]) owned.dispose();
  }

  #commit(origin: ArrayLike<number>, eye: ArrayLike<number>, frames: number): boolean {
    if (this.#disposed) return false;
    this.#meshWasRemoved = false;
    this.#eye = eye;
    this.#tlas.charge(this.#builds.takeInlineTriangles() * TRIANGLE_COST);
    const arrived = this.#tlas.commit(origin, eye, frames);
    this.#heaps.nodes.fit();
    this.#heaps.triangles.fit();
    return arrived;
  }
}
