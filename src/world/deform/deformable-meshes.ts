import type { Accelerator, MeshSource, TracedMesh } from '../../bvh/accelerator.js';
import { Heap, type Block } from '../../bvh/heap.js';
import { limitError } from '../../bvh/blas/stored-mesh.js';
import { refitBvhs } from '../../bvh/refit.gen.js';
import type { Graph } from '../../gpu/graph.js';
import { getOrCreate } from '../../util/maps.js';
import { Words } from '../../gpu/struct.js';
import { compileAll, pipelineFor } from '../../gpu/pipelines.js';
import type { Scheduler, Steps, Task } from '../../util/scheduler.js';
import type { Geometry, GeometrySource } from '../geometry.js';
import { PoseJob, poseMeshes } from './pose.gen.js';
import { RigBounds } from './rig-bounds.js';
import { packRig } from './pack-rig.js';
import { poseTriangles } from './pose-triangles.js';
import { BONE, type Pose, type Rig } from './rig.js';

export { poseTriangles };

interface StoredRig {
  block: Block;
  bounds: RigBounds;
  users: number;
}

interface Deformable {
  geometry: Geometry;
  rig: Rig;
  source: Pick<MeshSource, 'parts' | 'colors'>;
  /** The host's latest pose, and a copy of the one that is on the GPU. */
  pose: Pose;
  posed: Pose;
  /** The BLAS that holds that pose. */
  posedMesh?: TracedMesh;
  /** How far it has moved since its BLAS was built, in its own radii. Refitting makes a BLAS slower as this grows. */
  degradation: number;
}

/** A deformable mesh's next BLAS, on its way. */
interface Rebuild {
  deformable: Deformable;
  posing: Task;
  mesh?: TracedMesh;
}

/** A BLAS is built again after this much motion, one at a time, and with a pause of some frames between them. */
const MAX_DEGRADATION = 0.5;
const REBUILD_PAUSE_FRAMES = 4;

/** Waits until the kernels that pose meshes and refit their BVHs have been compiled in the background. */
export function* compilePosing(device: GPUDevice): Steps {
  const pipelines = [poseMeshes, refitBvhs].map((kernel) => pipelineFor(device, kernel));
  while (pipelines.map((pipeline) => pipeline.request()).includes(false)) yield compileAll(pipelines);
}

/** Meshes that bones and morph targets move. The GPU poses them and refits their BVHs, in the frame that shows them. */
export class DeformableMeshes {
  readonly #accelerator: Accelerator;
  readonly #scheduler: Scheduler;
  readonly #heap: Heap;
  readonly #rigs = new Map<Rig, StoredRig>();
  readonly #deformables = new Map<Geometry, Deformable>();
  readonly #edited = new Set<Deformable>();
  #due: Deformable[] = [];
  #rebuild: Rebuild | undefined;
  #pause = 0;
  #jobs = new Words(PoseJob.bytes);
  #poses = new Float32Array(4);

  constructor(device: GPUDevice, accelerator: Accelerator, scheduler: Scheduler) {
    const bytes = Math.min(device.limits.maxStorageBufferBindingSize, device.limits.maxBufferSize);
    this.#accelerator = accelerator;
    this.#scheduler = scheduler;
    this.#heap = new Heap(device, 'rigs', 16, Math.floor(bytes / 16), 1);
  }

  get bytes(): number {
    return this.#heap.bytes;
  }

  /** Throws if its rig does not fit. */
  add(geometry: Geometry, { deformation, parts, colors, attributes }: GeometrySource): void {
    const { rig, pose } = deformation!;
    getOrCreate(this.#rigs, rig, (): StoredRig => {
      const words = packRig(rig, attributes);
      const block = this.#heap.allocate(words.length / 4);
      if (!block) throw limitError('Its skin and morph targets', this.#heap, 'vectors of them');
      this.#heap.write(block.start, words);
      return { block, bounds: new RigBounds(rig), users: 0 };
    }).users++;
    const posed = { bones: pose.bones.slice(), influences: pose.influences.slice() };
    const deformable = { geometry, rig, source: { parts, colors }, pose, posed, degradation: 0 };
    this.#deformables.set(geometry, deformable);
    this.#edited.add(deformable);
  }

  remove(geometry: Geometry): void {
    const deformable = this.#deformables.get(geometry);
    if (!deformable) return;
    this.#deformables.delete(geometry);
    this.#edited.delete(deformable);
    if (this.#rebuild?.deformable === deformable) this.#endRebuild(this.#rebuild.mesh);
    const stored = this.#rigs.get(deformable.rig)!;
    if (--stored.users > 0) return;
    this.#rigs.delete(deformable.rig);
    this.#heap.free(stored.block);
    this.#heap.fit();
  }

  /** The pose stays the host's, and is read in the next update. */
  setPose(geometry: Geometry, pose: Pose): void {
    const deformable = this.#deformables.get(geometry)!;
    deformable.pose = pose;
    this.#edited.add(deformable);
  }

  /**
   * Tells `onChange` of each mesh that has a new pose or a new BLAS. Returns a BLAS that has been replaced, for the
   * caller to remove once no instance uses it.
   */
  update(onChange: (geometry: Geometry, rate: number, hasNewMesh: boolean) => void): TracedMesh | undefined {
    const replaced = this.#advanceRebuild();
    this.#due = [...this.#edited].filter(({ geometry }) => geometry.mesh.ready);
    for (const deformable of this.#due) {
      const { geometry, rig, pose, posed } = deformable;
      const hasNewMesh = geometry.mesh !== deformable.posedMesh;
      const { center, radius, motion } = this.#rigs.get(rig)!.bounds.measure(pose, posed);
      // The motion is held against the smaller of its two sizes, since a morph that jumps swells the bound as well.
      const rate = Math.min(1, motion / Math.min(radius, geometry.radius)) || 0;
      if (Number.isFinite(radius)) Object.assign(geometry, { center, radius });
      posed.bones.set(pose.bones);
      posed.influences.set(pose.influences);
      deformable.posedMesh = geometry.mesh;
      deformable.degradation += rate;
      this.#edited.delete(deformable);
      onChange(geometry, rate, hasNewMesh);
    }
    return replaced;
  }

  /** After the accelerator's commit: adds the pass that poses what `update` found, and returns the BLASes to refit. */
  pose(graph: Graph, attributes: GPUTexture): TracedMesh[] {
    const meshes = this.#due.map(({ geometry }) => geometry.mesh);
    if (meshes.length > 0) {
      this.#packJobs();
      const longest = meshes.reduce((most, { triangleCount }) => Math.max(most, triangleCount), 1);
      graph.pass('pose', poseMeshes, [longest, meshes.length], {
        ...this.#accelerator.editBindings,
        poseJobs: graph.upload('pose jobs', this.#jobs.u32),
        poses: graph.upload('poses', this.#poses),
        rigs: this.#heap.buffers[0],
        posedAttributes: attributes,
      });
    }
    return meshes;
  }

  dispose(): void {
    this.#heap.dispose();
  }

  #packJobs(): void {
    const due = this.#due;
    const floats = due.reduce((sum, { pose }) => sum + pose.bones.length + 4 * pose.influences.length, 0);
    if (floats > this.#poses.length) this.#poses = new Float32Array(4 * Math.ceil(floats / 3));
    if (due.length * PoseJob.bytes > this.#jobs.u32.byteLength) this.#jobs = new Words(2 * due.length * PoseJob.bytes);
    const poses = this.#poses;
    let end = 0;
    due.forEach(({ geometry: { mesh, firstAttribute }, rig, pose: { bones, influences } }, i) => {
      const start = end;
      poses.set(bones, start);
      end += bones.length;
      influences.forEach((influence, target) => {
        if (influence === 0) return;
        poses[end] = influence;
        poses[end + 1] = target;
        end += 4;
      });
      PoseJob.write(this.#jobs, (i * PoseJob.bytes) / 4, {
        firstTriangle: mesh.firstTriangle,
        triangleCount: mesh.triangleCount,
        firstAttribute,
        rig: this.#rigs.get(rig)!.block.start,
        vertexCount: rig.positions.length / 3,
        pose: start / 4,
        boneCount: bones.length / BONE,
        targetCount: (end - start - bones.length) / 4,
      });
    });
  }

  /** Takes the rebuild one step on. At its end, returns the BLAS that it has replaced. */
  #advanceRebuild(): TracedMesh | undefined {
    const { deformable, mesh } = (this.#rebuild ??= this.#nextRebuild()) ?? {};
    if (mesh?.error) this.#endRebuild(mesh);
    if (!deformable || !mesh?.ready) return undefined;
    const replaced = deformable.geometry.mesh;
    deformable.geometry.mesh = mesh;
    this.#edited.add(deformable);
    this.#endRebuild(undefined);
    return replaced;
  }

  #nextRebuild(): Rebuild | undefined {
    if (this.#pause-- > 0) return undefined;
    let worst: Deformable | undefined;
    for (const other of this.#deformables.values()) {
      if (other.degradation > (worst?.degradation ?? MAX_DEGRADATION)) worst = other;
    }
    if (!worst) return undefined;
    worst.degradation = 0;
    return { deformable: worst, posing: this.#scheduler.start('upkeep', this.#startBuild(worst)) };
  }

  *#startBuild({ rig, pose, source }: Deformable): Steps {
    const positions = yield* poseTriangles(rig, pose);
    this.#rebuild!.mesh = this.#accelerator.addMesh({ ...source, positions, deforms: true });
  }

  #endRebuild(unused: TracedMesh | undefined): void {
    if (unused) this.#accelerator.removeMesh(unused);
    this.#rebuild!.posing.cancel();
    this.#rebuild = undefined;
    this.#pause = REBUILD_PAUSE_FRAMES;
  }
}
