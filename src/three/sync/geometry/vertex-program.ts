import { Box3, Matrix4, Vector3 } from 'three/webgpu';
import type { BufferAttribute, BufferGeometry, Camera, InstancedMesh, Mesh, NodeMaterial } from 'three/webgpu';
import { DirtyCheck } from '../../../util/dirty-check.js';
import { waitFor, type Steps } from '../../../util/scheduler.js';
import type { AnyMaterial } from '../../materials/kinds.js';
import type { MeshProxy } from '../meshes/mesh-proxy.js';
import { versionOf } from './keys.js';
import { fitPlacements } from './placements.js';
import { floatsOf, isPosed } from './pose-reader.js';
import { hasNoMatrices, instanceCount } from './read-geometry.js';
import { CAPTURED, type Selection, type VertexCapture } from './vertex-capture.js';

/** A check reads about this many vertices, of up to this many instances. */
const SAMPLED_VERTICES = 4096;
const SAMPLED_INSTANCES = 16;
/** Placing reads about this many vertices of each instance, and only this many instances are placed. */
const PLACING_VERTICES = 11;
const MAX_PLACED_INSTANCES = 2 ** 18;
/** A check sees neither every vertex nor every moment. */
const SWAY_MARGIN = 1.25;
/** A sway of fewer of the mesh's radii than this is rounding. */
const LEAST_SWAY = 1e-4;
/** A ray that starts more radii than this off the surface would light another place, so what strays farther is read again. */
const MAX_SWAY = 0.5;
/** A shape that has differed from the traced one in the same way for this many checks is read again. */
const SETTLED_CHECKS = 3;

const point = new Vector3();
const drawn = new Vector3();
const matrix = new Matrix4();

/** What a material's vertex program does to one geometry: the shape that rays meet, and how far the drawn one strays. */
export class VertexProgram {
  /** The meshes that take these vertices. */
  readonly users = new Set<MeshProxy>();
  /** Three floats a vertex; none where the program moves nothing, or the mesh is posed. */
  positions: Float32Array | undefined;
  /** A matrix for each instance, if it is the program that places them. */
  placements: Float32Array | undefined;
  /** How far the drawn surface has strayed from the traced one, in the mesh's units. */
  sway = 0;
  isRead = false;
  /** What the next run must read again. With nothing, it checks a sample. */
  outdated: 'shape' | 'placements' | undefined = 'shape';
  hasFailed = false;
  readonly #inputs = new DirtyCheck();
  #radius = 0;
  #checks = 0;
  #lastSample: Float32Array | undefined;
  #stillChecks = 0;
  #hasMoved = false;

  /** A `family` is the programs of one material on one geometry. What one is seen to do, the others are taken to do too. */
  constructor(
    readonly geometry: BufferGeometry,
    readonly material: AnyMaterial & Partial<Pick<NodeMaterial, 'positionNode'>>,
    readonly family: VertexProgram[],
  ) {}

  /** Has the shape read again if the vertices or the program are others than at the last call. */
  followInputs(mesh: Mesh): void {
    const { positionNode, displacementMap, displacementScale, displacementBias } = this.material;
    this.#inputs.addAll([this.#attribute, versionOf(this.#attribute), positionNode, displacementMap]);
    if (this.#inputs.addNumber(displacementScale).addNumber(displacementBias).changed()) this.outdated = 'shape';
    else if (this.placements && this.users.size === 1 && 16 * placedCount(mesh) !== this.placements.length)
      this.outdated ??= 'placements';
  }

  *run(capture: VertexCapture, camera: Camera): Steps {
    const { outdated } = this;
    const { object: mesh } = [...this.users][outdated ? 0 : this.#checks++ % this.users.size];
    this.outdated = undefined;
    if (outdated === 'shape') yield* this.#readShape(capture, mesh, camera);
    if (outdated === 'placements' || (outdated && hasNoMatrices(mesh))) yield* this.#place(capture, mesh, camera);
    // Instances differ from the first one on.
    if (!outdated || instanceCount(mesh) > 1 || isPosed(mesh)) yield* this.#check(capture, mesh, camera);
    this.isRead ||= !this.outdated;
  }

  get #attribute(): BufferAttribute {
    return this.geometry.attributes.position as BufferAttribute;
  }

  #matrixOf(mesh: Mesh, instance: number): Matrix4 {
    if (this.placements) return matrix.fromArray(this.placements, 16 * instance);
    return 'isInstancedMesh' in mesh ? (mesh as InstancedMesh).getMatrixAt(instance, matrix) : matrix.identity();
  }

  #vertex(index: number, out: Vector3): Vector3 {
    return this.positions ? out.fromArray(this.positions, 3 * index) : out.fromBufferAttribute(this.#attribute, index);
  }

  /** Takes the shape of the first instance, unless that has shrunk to a point. */
  *#readShape(capture: VertexCapture, mesh: Mesh, camera: Camera): Steps {
    const positions = floatsOf(this.#attribute, 3);
    const texels = isPosed(mesh) ? [] : yield* waitFor(capture.read(mesh, camera, { stride: 1, instances: 1 }));
    this.placements = undefined;
    const object_from_mesh = this.#matrixOf(mesh, 0).clone().invert();
    const box = new Box3();
    let farthest = 0;
    for (let i = 0; i < positions.length / 3; i++) {
      if (texels[4 * i + 3] !== CAPTURED) continue;
      drawn.fromArray(texels, 4 * i).applyMatrix4(object_from_mesh);
      const step = drawn.distanceTo(point.fromArray(positions, 3 * i));
      if (!(step < Infinity)) continue;
      farthest = Math.max(farthest, step);
      box.expandByPoint(drawn);
      drawn.toArray(positions, 3 * i);
    }
    const radius = box.getSize(point).length() / 2;
    if (!this.geometry.boundingSphere) this.geometry.computeBoundingSphere();
    this.#radius = radius || this.geometry.boundingSphere!.radius;
    this.positions = radius > 0 && farthest > LEAST_SWAY * radius ? positions : undefined;
    this.#restart();
  }

  *#place(capture: VertexCapture, mesh: Mesh, camera: Camera): Steps {
    const { count } = this.#attribute;
    const [instances, stride] = [placedCount(mesh), Math.ceil(count / PLACING_VERTICES)];
    const sample =
      instances > 0 ? yield* waitFor(capture.read(mesh, camera, { instances, stride })) : new Float32Array();
    const points = Array.from({ length: Math.ceil(count / stride) }, (_, i) =>
      sample[4 * i + 3] === CAPTURED ? this.#vertex(stride * i, new Vector3()) : undefined,
    );
    this.placements = fitPlacements(points, sample, instances);
    this.#restart();
  }

  #restart(): void {
    this.sway = this.#stillChecks = 0;
    this.#lastSample = undefined;
    this.#hasMoved = false;
  }

  /** Measures the sway, and finds whether that is too little to go on with. */
  *#check(capture: VertexCapture, mesh: Mesh, camera: Camera): Steps {
    const instances = Math.min(SAMPLED_INSTANCES, instanceCount(mesh), (this.placements?.length ?? Infinity) / 16);
    if (instances < 1) return;
    const selection = { instances, stride: Math.ceil((this.#attribute.count * instances) / SAMPLED_VERTICES) };
    const matrices = Array.from({ length: instances }, (_, i) => this.#matrixOf(mesh, i).clone());
    const sample = yield* waitFor(capture.read(mesh, camera, selection));
    let [hasStrayed, hasLeft] = [false, false];
    for (const [i, mesh_from_object] of matrices.entries()) {
      const stray = this.#stray(sample, selection, i, mesh_from_object);
      const radius = this.#radius * mesh_from_object.getMaxScaleOnAxis();
      if (!(stray > LEAST_SWAY * radius)) continue;
      this.sway = Math.max(this.sway, Math.min(SWAY_MARGIN * stray, MAX_SWAY * radius) || 0);
      hasStrayed = true;
      hasLeft ||= stray > MAX_SWAY * radius;
    }
    const last = this.#lastSample;
    const isStill = last?.length === sample.length && last.every((value, i) => Object.is(value, sample[i]));
    this.#stillChecks = isStill ? this.#stillChecks + 1 : 0;
    this.#lastSample = sample;
    // What has stood still since it was read is as near as it can be.
    this.#hasMoved ||= last !== undefined && !isStill;
    if (this.users.size > 1 || isPosed(mesh)) return;
    const isSettled = hasStrayed && this.#stillChecks === SETTLED_CHECKS;
    if (instanceCount(mesh) === 1 && !this.placements) {
      if (hasLeft || isSettled) this.outdated ??= 'shape';
    } else if (this.placements ? this.#hasMoved && (hasLeft || isSettled) : hasLeft) {
      this.outdated ??= 'placements';
    }
  }

  /** How far one instance's drawn surface is from the traced one. */
  #stray(sample: Float32Array, { stride }: Selection, instance: number, mesh_from_object: Matrix4): number {
    const perInstance = Math.ceil(this.#attribute.count / stride);
    let farthest = 0;
    for (let i = 0; i < perInstance; i++) {
      const at = 4 * (instance * perInstance + i);
      if (sample[at + 3] !== CAPTURED) continue;
      this.#vertex(stride * i, point).applyMatrix4(mesh_from_object);
      // Far from the mesh's origin, 32-bit floats alone set the two apart.
      const rounding = 2 ** -21 * point.length();
      farthest = Math.max(farthest, point.distanceTo(drawn.fromArray(sample, at)) - rounding || 0);
    }
    return farthest;
  }
}

const placedCount = (mesh: Mesh): number => Math.min(instanceCount(mesh), MAX_PLACED_INSTANCES);
