import { Color, Matrix4, type BatchedMesh, type Mesh } from 'three/webgpu';
import { lengthened } from '../../bvh/tlas/instances.js';
import { getOrCreate } from '../../util/maps.js';
import { batchInstancesOf, batchVersionOf } from '../internals/backend.js';
import { Body, type Stores } from './mesh-instance.js';
import { setTolerance, type Follower } from './mesh-proxy.js';
import { materialsOf, partsOf } from './geometry/read-geometry.js';
import type { InheritedSettings } from './object-settings.js';

/** The instances of one geometry. Each keeps its place among the copies while it is there. */
interface Species {
  body: Body;
  /** The instance in each place, or NONE. */
  ids: number[];
  free: number[];
  matrices: Float32Array;
  tints: Float32Array;
}

const NONE = -1;
const matrix = new Matrix4();
const color = new Color();

/** A BatchedMesh: a body for each of its geometries. */
export class BatchFollower implements Follower {
  isSpent = false;
  readonly #mesh: BatchedMesh;
  readonly #stores: Stores;
  readonly #species = new Map<number, Species>();
  /** By instance: the geometry that it shows or NONE, and its place among that one's copies. */
  readonly #shown: number[] = [];
  readonly #places: number[] = [];
  #settings: InheritedSettings;
  #version = NaN;

  constructor(mesh: BatchedMesh, settings: InheritedSettings, stores: Stores) {
    this.#mesh = mesh;
    this.#settings = settings;
    this.#stores = stores;
    this.inspect();
  }

  update(): void {
    if (this.#place()) this.#reshape();
  }

  inspect(): boolean {
    const hasMoved = this.#place();
    return this.#reshape() || hasMoved;
  }

  keeps(_: Mesh, settings: InheritedSettings | undefined): boolean {
    this.isSpent = !settings;
    this.#settings = settings ?? this.#settings;
    if (settings) this.inspect();
    return !this.isSpent;
  }

  dispose(): void {
    for (const { body } of this.#species.values()) body.dispose();
    this.#stores.tolerances.delete(this.#mesh);
  }

  #reshape(): boolean {
    const mesh = this.#mesh;
    let hasChanged = false;
    for (const [id, { body }] of this.#species) {
      hasChanged = body.reshape(partsOf(mesh, mesh.getGeometryRangeAt(id)!), this.#settings) || hasChanged;
    }
    const [{ displacementMap, displacementScale = 1, displacementBias = 0 }] = materialsOf(mesh);
    const displacement = Math.max(Math.abs(displacementBias), Math.abs(displacementBias + displacementScale));
    const coarseness = Math.max(0, ...Array.from(this.#species.values(), ({ body }) => body.coarseness));
    setTolerance(this.#stores, mesh, this.#settings, coarseness + (displacementMap ? displacement : 0));
    return hasChanged;
  }

  /** True if any instance changed. */
  #place(): boolean {
    const version = batchVersionOf(this.#mesh);
    const hasChanged = this.#regroup() || version !== this.#version;
    this.#version = version;
    for (const [id, species] of this.#species) {
      if (species.free.length === species.ids.length) {
        species.body.dispose();
        this.#species.delete(id);
        continue;
      }
      if (hasChanged) this.#copy(species);
      species.body.place(this.#mesh.matrixWorld);
    }
    return hasChanged;
  }

  /** True if any instance came, went or took another geometry. */
  #regroup(): boolean {
    const instances = batchInstancesOf(this.#mesh);
    const shown = this.#shown;
    let hasChanged = false;
    for (let id = 0; id < Math.max(instances.length, shown.length); id++) {
      const instance = instances.at(id);
      const geometry = instance?.active && instance.visible ? instance.geometryIndex : NONE;
      if (geometry === shown[id]) continue;
      hasChanged = true;
      const old = this.#species.get(shown[id]);
      if (old) old.ids[old.free[old.free.push(this.#places[id]) - 1]] = NONE;
      shown[id] = geometry;
      this.#places[id] = NONE;
      if (geometry === NONE) continue;
      const { ids, free } = getOrCreate(this.#species, geometry, () => this.#newSpecies());
      ids[(this.#places[id] = free.pop() ?? ids.length)] = id;
    }
    return hasChanged;
  }

  #newSpecies(): Species {
    const [matrices, tints] = [new Float32Array(0), new Float32Array(0)];
    return { body: new Body(this.#stores), ids: [], free: [], matrices, tints };
  }

  #copy(species: Species): void {
    const count = species.ids.length;
    if (species.tints.length < 3 * count) {
      species.matrices = lengthened(species.matrices, 2 * 16 * count);
      species.tints = lengthened(species.tints, 2 * 3 * count);
    }
    const { ids, matrices, tints } = species;
    ids.forEach((id, place) => {
      if (id === NONE) return void matrices.fill(0, 16 * place, 16 * place + 16);
      this.#mesh.getMatrixAt(id, matrix).toArray(matrices, 16 * place);
      this.#mesh.getColorAt(id, color);
      color.toArray(tints, 3 * place);
    });
    species.body.setCopies({ count, matrices, tints });
  }
}
