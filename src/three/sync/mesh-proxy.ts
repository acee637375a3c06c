import { Matrix4, type BufferAttribute, type InstancedMesh, type Mesh } from 'three/webgpu';
import type { Copies } from '../../world/description.js';
import { Body, type Stores } from './mesh-instance.js';
import { partsOf } from './geometry/read-geometry.js';
import type { InheritedSettings } from './object-settings.js';
import { versionOf } from './geometry/part-keys.js';
import { floatsOf } from './geometry/pose-reader.js';
import { terrainSourceOf } from './terrains.js';
import { isShaped, type Shaping } from './geometry/vertex-programs.js';

/** Keeps the instances of some meshes of the scene up to date. */
export interface Follower {
  /** In every frame, unless it is static: follows what is cheap to see, such as a move. */
  update(): void;
  /** In its turn: follows every kind of edit. True if there was one. */
  inspect(): boolean;
  /** Says that a mesh has other settings, or with none that it is not traced. False if it lets the mesh go. */
  keeps(mesh: Mesh, settings: InheritedSettings | undefined): boolean;
  /** It has no mesh left. */
  readonly isSpent: boolean;
  dispose(): void;
}

const matrix = new Matrix4();

const instanceCount = ({ count, instanceMatrix }: InstancedMesh): number =>
  Math.max(0, Math.min(Math.floor(count), instanceMatrix.count)) || 0;

export function* placementsOf(mesh: Mesh): Generator<{ matrix: Matrix4 }, void, void> {
  if (!('isInstancedMesh' in mesh)) return yield { matrix: mesh.matrixWorld };
  for (let i = 0; i < instanceCount(mesh as InstancedMesh); i++) {
    (mesh as InstancedMesh).getMatrixAt(i, matrix);
    yield { matrix: matrix.premultiply(mesh.matrixWorld) };
  }
}

export function largestScale({ count, matrices }: Pick<Copies, 'count' | 'matrices'>): number {
  let largest = 0;
  for (let i = 0; i < count; i++)
    largest = Math.max(largest, matrix.fromArray(matrices, 16 * i).getMaxScaleOnAxis() || 0);
  return largest;
}

/** Notes how far rays must start from a mesh's drawn surface. `own` is in the mesh's units. */
export function setTolerance({ tolerances }: Stores, mesh: Mesh, settings: InheritedSettings, own: number): void {
  const tolerance = settings.tolerance + (own > 0 ? own * mesh.matrixWorld.getMaxScaleOnAxis() : 0);
  if (tolerance > 0) tolerances.set(mesh, tolerance);
  else tolerances.delete(mesh);
}

/** Tells whether a mesh has another material or geometry, or other vertices, with few reads. */
export class Glance {
  #material: Mesh['material'] | undefined;
  #geometry: Mesh['geometry'] | undefined;
  #position: BufferAttribute | undefined;
  #version = 0;

  differs({ material, geometry }: Mesh): boolean {
    return material !== this.#material || geometry !== this.#geometry || versionOf(this.#position) !== this.#version;
  }

  take({ material, geometry }: Mesh): void {
    this.#material = material;
    this.#geometry = geometry;
    this.#position = geometry.attributes.position as BufferAttribute | undefined;
    this.#version = versionOf(this.#position);
  }
}

/** A Mesh, a SkinnedMesh or an InstancedMesh. */
export class MeshFollower implements Follower {
  isSpent = false;
  readonly #mesh: Mesh;
  readonly #isInstanced: boolean;
  readonly #stores: Stores;
  readonly #body: Body;
  readonly #glance = new Glance();
  #settings: InheritedSettings;
  #shaping: Shaping | undefined;
  #matrices: BufferAttribute | undefined;
  #colors: BufferAttribute | null = null;
  #matrixVersion = 0;
  #colorVersion = 0;
  #count = 0;
  /** Of the instances, once it is asked for. */
  #scale: number | undefined = 1;

  constructor(mesh: Mesh, settings: InheritedSettings, stores: Stores) {
    this.#mesh = mesh;
    this.#isInstanced = 'isInstancedMesh' in mesh;
    this.#settings = settings;
    this.#stores = stores;
    this.#body = new Body(stores, () => this.#setTolerance());
    this.inspect();
  }

  update(): void {
    if (this.#glance.differs(this.#mesh)) this.inspect();
    else this.#place();
  }

  inspect(): boolean {
    const mesh = this.#mesh;
    const parts = partsOf(mesh);
    this.#glance.take(mesh);
    const hasMoved = this.#place();
    if (parts.some(({ material }) => isShaped(material)) && !terrainSourceOf(mesh.geometry)) {
      this.#shaping ??= this.#stores.programs.follow(mesh, () => this.inspect());
    }
    const isReshaped = (this.#shaping?.apply(parts) ?? true) && this.#body.reshape(parts, this.#settings);
    this.#setTolerance();
    return isReshaped || (hasMoved && this.#settings.static);
  }

  keeps(_: Mesh, settings: InheritedSettings | undefined): boolean {
    this.isSpent = !settings;
    this.#settings = settings ?? this.#settings;
    if (settings) this.inspect();
    return !this.isSpent;
  }

  dispose(): void {
    this.#body.dispose();
    this.#shaping?.dispose();
    this.#stores.tolerances.delete(this.#mesh);
  }

  #place(): boolean {
    const hasOtherCopies = this.#isInstanced && this.#followCopies(this.#mesh as InstancedMesh);
    return this.#body.place(this.#mesh.matrixWorld) || hasOtherCopies;
  }

  #followCopies(mesh: InstancedMesh): boolean {
    const { instanceMatrix, instanceColor, count } = mesh;
    const steps = instanceMatrix.version - this.#matrixVersion;
    const colorVersion = instanceColor?.version ?? 0;
    const isRestSame =
      instanceMatrix === this.#matrices && instanceColor === this.#colors && colorVersion === this.#colorVersion;
    if (isRestSame && steps === 0 && count === this.#count) return false;
    // With more than one step, three may have used and cleared some ranges already.
    const ranges = isRestSame && steps === 1 ? instanceMatrix.updateRanges : [];
    const edited = ranges.map(({ start, count: floats }) => {
      const first = Math.floor(start / 16);
      return { start: first, count: Math.ceil((start + floats) / 16) - first };
    });
    const isPlain = instanceColor?.array instanceof Float32Array && instanceColor.itemSize === 3;
    this.#body.setCopies({
      count: instanceCount(mesh),
      matrices: instanceMatrix.array,
      tints: instanceColor ? (isPlain ? instanceColor.array : floatsOf(instanceColor, 3)) : undefined,
      edited: edited.length > 0 || (isRestSame && steps === 0) ? edited : undefined,
    });
    this.#matrices = instanceMatrix;
    this.#colors = instanceColor;
    this.#matrixVersion = instanceMatrix.version;
    this.#colorVersion = colorVersion;
    this.#count = count;
    this.#scale = undefined;
    return true;
  }

  #setTolerance(): void {
    const mesh = this.#mesh as InstancedMesh;
    const { coarseness } = this.#body;
    if (coarseness > 0)
      this.#scale ??= largestScale({ count: instanceCount(mesh), matrices: mesh.instanceMatrix.array });
    setTolerance(this.#stores, mesh, this.#settings, coarseness * (this.#scale ?? 0) + (this.#shaping?.sway ?? 0));
  }
}
