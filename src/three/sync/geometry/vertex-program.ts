import { Matrix4, Vector3 } from 'three/webgpu';
import type { BufferAttribute, BufferGeometry, Camera, InstancedMesh, Mesh, NodeMaterial } from 'three/webgpu';
import { DirtyCheck } from '../../../util/dirty-check.js';
import { waitFor, type Steps } from '../../../util/scheduler.js';
import type { AnyMaterial } from '../../materials/kinds.js';
import { versionOf } from './keys.js';
import { floatsOf, isPosed } from './pose-reader.js';
import { CAPTURED, type Selection, type VertexCapture } from './vertex-capture.js';

/** A check reads about this many vertices, of up to this many instances. */
const SAMPLED_VERTICES = 4096;
const SAMPLED_INSTANCES = 16;
/** A check sees neither every vertex nor every moment. */
const SWAY_MARGIN = 1.25;
/** A sway of fewer of the mesh's radii than this is rounding. */
const LEAST_SWAY = 1e-4;
/** A ray that starts more radii than this off the surface would light another place. */
const MAX_SWAY = 0.5;
/** A shape that has differed from the traced one in the same way for this many checks is read again. */
const SETTLED_CHECKS = 3;

const point = new Vector3();
const drawn = new Vector3();
const matrix = new Matrix4();

function instanceMatrix(mesh: Mesh, instance: number): Matrix4 {
  return 'isInstancedMesh' in mesh ? (mesh as InstancedMesh).getMatrixAt(instance, matrix) : matrix.identity();
}

export interface ProgramUser {
  invalidate(): void;
}

/** What a material's vertex program does to one geometry: the shape that rays meet, and how far the drawn one strays. */
export class VertexProgram {
  /** The meshes that take these vertices. */
  readonly users = new Map<Mesh, ProgramUser>();
  /** Three floats a vertex; none where the program moves nothing, or the mesh is posed. */
  positions: Float32Array | undefined;
  /** How far the drawn surface has strayed from the traced one, in the mesh's units. */
  sway = 0;
  isRead = false;
  isOutdated = true;
  hasFailed = false;
  readonly #inputs = new DirtyCheck();
  #radius = 0;
  #checks = 0;
  #lastSample: Float32Array | undefined;
  #stillChecks = 0;

  /** A `family` is the programs of one material on one geometry. What one is seen to do, the others are taken to do too. */
  constructor(
    readonly geometry: BufferGeometry,
    readonly material: AnyMaterial & Partial<Pick<NodeMaterial, 'positionNode'>>,
    readonly family: VertexProgram[],
  ) {}

  /** Has the shape read again if the vertices or the program are others than at the last call. */
  followInputs(): void {
    const { positionNode, displacementMap, displacementScale, displacementBias } = this.material;
    this.#inputs.addAll([this.#attribute, versionOf(this.#attribute), positionNode, displacementMap]);
    if (this.#inputs.addNumber(displacementScale).addNumber(displacementBias).changed()) this.isOutdated = true;
  }

  /** Reads the whole shape if that is due, and otherwise checks a sample against it. */
  *run(capture: VertexCapture, camera: Camera): Steps {
    const meshes = [...this.users.keys()];
    if (this.isOutdated) {
      this.isOutdated = false;
      yield* this.#read(capture, meshes[0], camera);
      // Instances differ from the first one on.
      if ('isInstancedMesh' in meshes[0] || isPosed(meshes[0])) yield* this.#check(capture, meshes[0], camera);
      this.isRead = true;
    } else {
      yield* this.#check(capture, meshes[this.#checks++ % meshes.length], camera);
    }
  }

  get #attribute(): BufferAttribute {
    return this.geometry.attributes.position as BufferAttribute;
  }

  *#read(capture: VertexCapture, mesh: Mesh, camera: Camera): Steps {
    const positions = floatsOf(this.#attribute, 3);
    const object_from_mesh = instanceMatrix(mesh, 0).clone().invert();
    if (!this.geometry.boundingSphere) this.geometry.computeBoundingSphere();
    this.#radius = this.geometry.boundingSphere!.radius;
    const texels = isPosed(mesh) ? [] : yield* waitFor(capture.read(mesh, camera, { stride: 1, instances: 1 }));
    let farthest = 0;
    for (let i = 0; i < positions.length / 3; i++) {
      if (texels[4 * i + 3] !== CAPTURED) continue;
      const step = drawn
        .fromArray(texels, 4 * i)
        .applyMatrix4(object_from_mesh)
        .distanceTo(point.fromArray(positions, 3 * i));
      if (!(step < Infinity)) continue;
      farthest = Math.max(farthest, step);
      drawn.toArray(positions, 3 * i);
    }
    this.positions = farthest > LEAST_SWAY * this.#radius ? positions : undefined;
    this.sway = this.#stillChecks = 0;
    this.#lastSample = undefined;
  }

  *#check(capture: VertexCapture, mesh: Mesh, camera: Camera): Steps {
    const instances = 'isInstancedMesh' in mesh ? Math.min(SAMPLED_INSTANCES, mesh.count) : 1;
    if (!(instances >= 1)) return;
    const selection = { instances, stride: Math.ceil((this.#attribute.count * instances) / SAMPLED_VERTICES) };
    const matrices = Array.from({ length: instances }, (_, i) => instanceMatrix(mesh, i).clone());
    const sample = yield* waitFor(capture.read(mesh, camera, selection));
    const strays = matrices.map((mesh_from_object, i) => this.#stray(sample, selection, i, mesh_from_object));
    this.sway = Math.max(this.sway, ...strays);
    const last = this.#lastSample;
    const isStill = last?.length === sample.length && last.every((value, i) => Object.is(value, sample[i]));
    this.#stillChecks = isStill ? this.#stillChecks + 1 : 0;
    this.#lastSample = sample;
    const isOwn = this.users.size === 1 && !isPosed(mesh);
    this.isOutdated ||= isOwn && strays[0] > 0 && this.#stillChecks === SETTLED_CHECKS;
  }

  /** How far rays must start from one instance's drawn surface, to be clear of the traced one. */
  #stray(sample: Float32Array, { stride }: Selection, instance: number, mesh_from_object: Matrix4): number {
    const attribute = this.#attribute;
    const perInstance = Math.ceil(attribute.count / stride);
    let farthest = 0;
    for (let i = 0; i < perInstance; i++) {
      const at = 4 * (instance * perInstance + i);
      if (sample[at + 3] !== CAPTURED) continue;
      if (this.positions) point.fromArray(this.positions, 3 * stride * i);
      else point.fromBufferAttribute(attribute, stride * i);
      // Far from the mesh's origin, 32-bit floats alone set the two apart.
      const rounding = 2 ** -21 * point.applyMatrix4(mesh_from_object).length();
      farthest = Math.max(farthest, point.distanceTo(drawn.fromArray(sample, at)) - rounding || 0);
    }
    const radius = this.#radius * mesh_from_object.getMaxScaleOnAxis();
    return farthest > LEAST_SWAY * radius ? Math.min(SWAY_MARGIN * farthest, MAX_SWAY * radius) || 0 : 0;
  }
}
