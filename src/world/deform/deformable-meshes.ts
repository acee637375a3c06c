import type { Accelerator, MeshSource, TracedMesh } from '../../bvh/accelerator.js';
import { Heap, type Block } from '../../bvh/heap.js';
import { limitError } from '../../bvh/blas/stored-mesh.js';
import { Graph } from '../../gpu/graph.js';
import { getOrCreate } from '../../util/maps.js';
import { Words } from '../../gpu/struct.js';
import type { PassTime } from '../../gpu/timer.js';
import type { Geometry, GeometrySource } from '../geometry.js';
import { PoseJob, poseMeshes } from './pose.gen.js';
import { RigBounds } from './rig-bounds.js';
import { BONE, packRig, poseTriangles, type Pose, type Rig } from './rig.js';

interface StoredRig {
  block: Block;
  bounds: RigBounds;
  users: number;
}

interface Figure {
  geometry: Geometry;
  rig: Rig;
  source: Pick<MeshSource, 'parts' | 'colors'>;
  /** The host's, and a copy of it as last seen. */
  pose: Pose;
  seen: Pose;
  /** The mesh that holds that pose. */
  posedMesh?: TracedMesh;
  /** How far it has moved since its tree was built, in its own radii. */
  wear: number;
}

/** A figure's next tree, on its way. */
interface Renewal {
  figure: Figure;
  posing: Generator<void, Float32Array>;
  mesh?: TracedMesh;
}

/** A tree is built again after this much motion, one tree at a time, and with a pause of some frames between them. */
const MAX_WEAR = 0.5;
const RENEWAL_PAUSE_FRAMES = 4;

const copyOf = ({ version, bones, influences }: Pose): Pose => ({
  version,
  bones: bones.slice(),
  influences: influences.slice(),
});

/** Meshes that bones and morph targets move. The GPU poses them and refits their trees, in the frame that shows them. */
export class Figures {
  readonly #accelerator: Accelerator;
  readonly #graph: Graph;
  readonly #heap: Heap;
  readonly #rigs = new Map<Rig, StoredRig>();
  readonly #figures = new Map<Geometry, Figure>();
  #due: Figure[] = [];
  #renewal: Renewal | undefined;
  #pause = 0;
  #jobs = new Words(PoseJob.bytes);
  #poses = new Float32Array(4);
  #ran = false;

  constructor(device: GPUDevice, accelerator: Accelerator) {
    const bytes = Math.min(device.limits.maxStorageBufferBindingSize, device.limits.maxBufferSize);
    this.#accelerator = accelerator;
    this.#graph = new Graph(device);
    this.#heap = new Heap(device, 'rigs', 16, Math.floor(bytes / 16), 1);
  }

  get bytes(): number {
    return this.#heap.bytes + this.#graph.bytes;
  }

  /** Throws if its rig does not fit. */
  add(geometry: Geometry, { figure, parts, colors, attributes }: GeometrySource): void {
    const { rig, pose } = figure!;
    getOrCreate(this.#rigs, rig, (): StoredRig => {
      const words = packRig(rig, attributes);
      const block = this.#heap.allocate(words.length / 4);
      if (!block) throw limitError('Its skin and morph targets', this.#heap, 'vectors of them');
      this.#heap.write(block.start, words);
      return { block, bounds: new RigBounds(rig), users: 0 };
    }).users++;
    this.#figures.set(geometry, { geometry, rig, source: { parts, colors }, pose, seen: copyOf(pose), wear: 0 });
  }

  remove(geometry: Geometry): void {
    const figure = this.#figures.get(geometry);
    if (!figure) return;
    this.#figures.delete(geometry);
    if (this.#renewal?.figure === figure) this.#endRenewal(this.#renewal.mesh);
    const stored = this.#rigs.get(figure.rig)!;
    if (--stored.users > 0) return;
    this.#rigs.delete(figure.rig);
    this.#heap.free(stored.block);
    this.#heap.fit();
  }

  /**
   * Tells `changed` of each figure that has a new pose or a new tree. Returns a tree that has been replaced, for the
   * caller to remove once no instance uses it.
   */
  follow(changed: (geometry: Geometry, rate: number, hasNewMesh: boolean) => void): TracedMesh | undefined {
    const replaced = this.#renew();
    this.#due = [];
    for (const figure of this.#figures.values()) {
      const { geometry, pose, seen } = figure;
      const hasNewMesh = geometry.mesh !== figure.posedMesh;
      if (!geometry.mesh.ready || (!hasNewMesh && pose.version === seen.version)) continue;
      const { center, radius, motion } = this.#rigs.get(figure.rig)!.bounds.measure(pose, seen);
      // Against the smaller of its two sizes: a morph that jumps swells the bound along with the motion.
      const rate = Math.min(1, motion / Math.min(radius, geometry.radius)) || 0;
      if (Number.isFinite(radius)) Object.assign(geometry, { center, radius });
      seen.version = pose.version;
      seen.bones.set(pose.bones);
      seen.influences.set(pose.influences);
      figure.posedMesh = geometry.mesh;
      figure.wear += rate;
      this.#due.push(figure);
      changed(geometry, rate, hasNewMesh);
    }
    return replaced;
  }

  /** After the accelerator's commit: poses what `follow` found, and refits the trees. */
  pose(attributes: GPUTexture, timing: boolean): void {
    const graph = this.#graph;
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
    this.#ran = this.#accelerator.refit(graph, meshes);
    graph.timing = timing;
    if (this.#ran) graph.submit();
  }

  /** Of the last frame's passes. */
  async times(): Promise<PassTime[]> {
    return this.#ran ? this.#graph.times() : [];
  }

  dispose(): void {
    this.#graph.dispose();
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

  /** Takes the renewal one step on. Returns the tree that it has replaced, at the end. */
  #renew(): TracedMesh | undefined {
    const renewal = (this.#renewal ??= this.#nextRenewal());
    if (!renewal) return undefined;
    const { figure, posing, mesh } = renewal;
    if (!mesh) {
      const { done, value } = posing.next();
      if (done) renewal.mesh = this.#accelerator.addMesh({ ...figure.source, positions: value, deforms: true });
    } else if (mesh.error) {
      this.#endRenewal(mesh);
    } else if (mesh.ready) {
      const replaced = figure.geometry.mesh;
      figure.geometry.mesh = mesh;
      this.#endRenewal(undefined);
      return replaced;
    }
    return undefined;
  }

  #nextRenewal(): Renewal | undefined {
    if (this.#pause-- > 0) return undefined;
    let figure: Figure | undefined;
    for (const other of this.#figures.values()) if (other.wear > (figure?.wear ?? MAX_WEAR)) figure = other;
    if (!figure) return undefined;
    figure.wear = 0;
    return { figure, posing: poseTriangles(figure.rig, figure.pose) };
  }

  #endRenewal(unused: TracedMesh | undefined): void {
    if (unused) this.#accelerator.removeMesh(unused);
    this.#renewal = undefined;
    this.#pause = RENEWAL_PAUSE_FRAMES;
  }
}
