import { BuildQueue } from './build-queue.js';
import { Heap } from './heap.js';
import { POINTER_NONE } from './layout.gen.js';
import { TRIANGLE_BYTES, type MeshSource } from './mesh.js';
import { RECORD_BYTES, RECORD_WORDS } from './nodes.js';
import { isTraceable, Placement, type TracedInstance } from './placement.js';
import { ShapeStore } from './shape-store.js';
import { StoredMesh, type Heaps, type TracedMesh } from './stored-mesh.js';
import { startThread, type StartThread } from './threads.js';
import { TopTree } from './top-tree.js';

export type { MeshSource, TracedInstance, TracedMesh };

export type Point = [x: number, y: number, z: number];

export interface Bounds {
  min: Point;
  max: Point;
}

export type AcceleratorBindings = Record<'bvhNodes' | 'bvhTriangles0' | 'bvhTriangles1', GPUBuffer> & {
  shapeTexels: GPUTexture;
};

export interface AcceleratorOptions {
  /** The most bytes in a binding, if fewer than the device allows. */
  bindingBytes?: number;
  startThread?: StartThread;
}

/** Bytes written to the GPU in a frame. More bring meshes in sooner, and hold the main thread longer. */
const UPLOAD_BYTES_PER_FRAME = 8 * 2 ** 20;
/** The traversal stack has 24 bits for a node's address. */
const MAX_BINDING_BYTES = 2 ** 24 * RECORD_BYTES;

/** The traced world's geometry: a tree for each mesh, under one tree of instances. `traverse.wesl` reads it. */
export class Accelerator {
  /** Terrain and impostors, each of which a mesh of one triangle stands for. */
  readonly shapes: ShapeStore;
  readonly #heaps: Heaps;
  readonly #builds: BuildQueue;
  readonly #meshes = new Set<TracedMesh>();
  /** In the order that they were added. */
  readonly #pending = new Set<StoredMesh>();
  #top: TopTree | undefined;
  /** The instances in the top tree, and whether one may have lost its mesh since. */
  #instances: TracedInstance[] = [];
  #meshWasRemoved = false;
  #origin: Point = [0, 0, 0];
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
    // The header, which a new buffer's zeros make that of an empty world.
    this.#heaps.nodes.allocate(1);
    this.#builds = new BuildQueue(options.startThread ?? startThread);
  }

  /** How many meshes are neither ready nor failed. */
  get pending(): number {
    return this.#pending.size;
  }

  /** How many of those have no tree yet. */
  get building(): number {
    return [...this.#pending].filter(({ job }) => job).length;
  }

  /** Of the instances last set, in absolute world space. */
  get bounds(): Bounds | undefined {
    const box = this.#top?.box;
    const [x, y, z] = this.#origin;
    return box && { min: [box[0] + x, box[1] + y, box[2] + z], max: [box[3] + x, box[4] + y, box[5] + z] };
  }

  /** `upload`, `settle` and `setInstances` may replace the buffers: read this after them. */
  get bindings(): AcceleratorBindings {
    const [bvhTriangles0, bvhTriangles1] = this.#heaps.triangles.buffers;
    return { bvhNodes: this.#heaps.nodes.buffers[0], bvhTriangles0, bvhTriangles1, shapeTexels: this.shapes.texture };
  }

  get bytes(): number {
    return this.#disposed ? 0 : this.#heaps.nodes.bytes + this.#heaps.triangles.bytes + this.shapes.bytes;
  }

  /** Starts to build a mesh's tree in the background. `upload` or `settle` makes it ready. */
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

  /** Frees a mesh at any stage. Its instances leave the world at the next `upload` or `setInstances`. */
  removeMesh(mesh: TracedMesh): void {
    if (!(mesh instanceof StoredMesh && this.#meshes.delete(mesh))) return;
    if (mesh.job) this.#builds.cancel(mesh.job);
    this.#pending.delete(mesh);
    this.#meshWasRemoved ||= mesh.ready;
    mesh.release();
  }

  /** Once a frame: starts builds and uploads finished ones, within a cap. True if a mesh became ready. */
  upload(): boolean {
    if (this.#disposed) return false;
    // The top tree must not point into memory that another mesh is about to get.
    if (this.#meshWasRemoved) this.setInstances(this.#instances, this.#origin);
    this.#builds.renewAllowance();
    let allowance = UPLOAD_BYTES_PER_FRAME;
    let anyReady = false;
    for (const mesh of this.#pending) {
      if (allowance <= 0) break;
      allowance -= mesh.upload(allowance);
      if (mesh.ready || mesh.error) this.#pending.delete(mesh);
      anyReady ||= mesh.ready;
    }
    return anyReady;
  }

  /** Resolves when no mesh is pending, or on disposal. It works in slices, between which other tasks run. */
  async settle(): Promise<void> {
    // Uploading waits for every build, so that addresses do not depend on which worker finishes first.
    const isBuilding = (): boolean => [...this.#pending].some(({ job }) => job !== undefined);
    while (this.#pending.size > 0) {
      this.#builds.renewAllowance();
      if (isBuilding()) {
        await this.#builds.progress();
      } else {
        this.upload();
        if (this.#pending.size > 0) await new Promise((resolve) => setTimeout(resolve));
      }
    }
  }

  /**
   * Replaces the world's instances, but for those whose mesh is not ready or whose transform is singular or not
   * finite. GPU space is the world less `origin`. The same meshes in the same order as last time are only refitted.
   * Throws, and leaves the world empty, if the instances do not fit.
   */
  setInstances(instances: readonly TracedInstance[], origin: ArrayLike<number>): void {
    if (this.#disposed) return;
    const previous = this.#top?.placements ?? [];
    const placements: Placement[] = [];
    const changed = new Uint8Array(instances.length);
    this.#instances = [];
    this.#origin = [origin[0], origin[1], origin[2]];
    this.#meshWasRemoved = false;
    for (const instance of instances) {
      const { mesh } = instance;
      if (!(mesh instanceof StoredMesh && mesh.shape && isTraceable(instance.world_from_object))) continue;
      const known: Placement | undefined = previous[placements.length];
      const placement = known?.shape === mesh.shape ? known : new Placement(mesh.shape, mesh.firstNode);
      changed[placements.length] = Number(placement.update(instance, this.#origin));
      placements.push(placement);
      this.#instances.push(instance);
    }
    const same = placements.length === previous.length && placements.every((placement, i) => placement === previous[i]);
    if (!(same && this.#top?.refit(changed.subarray(0, placements.length)))) this.#rebuild(placements);
    this.#heaps.nodes.fit();
    this.#heaps.triangles.fit();
  }

  dispose(): void {
    for (const mesh of this.#meshes) this.removeMesh(mesh);
    this.#disposed = true;
    this.shapes.dispose();
    this.#top = undefined;
    this.#instances = [];
    this.#builds.dispose();
    this.#heaps.nodes.dispose();
    this.#heaps.triangles.dispose();
  }

  #rebuild(placements: readonly Placement[]): void {
    this.#top?.release();
    this.#top = undefined;
    try {
      if (placements.length > 0) this.#top = new TopTree(this.#heaps.nodes, placements);
    } finally {
      const header = new Uint32Array(RECORD_WORDS);
      header[0] = this.#top?.root ?? POINTER_NONE;
      this.#heaps.nodes.write(0, header);
    }
  }
}
