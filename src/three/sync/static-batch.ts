import { Matrix4, type Mesh } from 'three/webgpu';
import { Body, type Stores } from './mesh-instance.js';
import { setTolerance, type Follower } from './mesh-proxy.js';
import { partsOf } from './geometry/read-geometry.js';
import type { InheritedSettings } from './object-settings.js';
import { copyMatrix } from './node-state.js';

const IDENTITY = new Matrix4();

/** Static meshes of one geometry and material that came together, followed as the copies of one. */
export class Cohort implements Follower {
  readonly #stores: Stores;
  readonly #settings: InheritedSettings;
  readonly #body: Body;
  readonly #places: Map<Mesh, number>;
  readonly #matrices: Float64Array;
  readonly #geometry: Mesh['geometry'];
  readonly #material: Mesh['material'];

  constructor(meshes: readonly Mesh[], settings: InheritedSettings, stores: Stores) {
    this.#stores = stores;
    this.#settings = settings;
    this.#places = new Map(meshes.map((mesh, i) => [mesh, i]));
    this.#matrices = new Float64Array(16 * meshes.length);
    meshes.forEach(({ matrixWorld }, i) => this.#matrices.set(matrixWorld.elements, 16 * i));
    this.#geometry = meshes[0].geometry;
    this.#material = meshes[0].material;
    this.#body = new Body(stores, () => this.#setTolerances());
    this.#body.setCopies({ count: meshes.length, matrices: this.#matrices });
    this.#body.place(IDENTITY);
    this.inspect();
  }

  get isSpent(): boolean {
    return this.#places.size === 0;
  }

  update(): void {}

  inspect(): boolean {
    const [first] = this.#places.keys();
    return first !== undefined && this.#fits(first) && this.#body.reshape(partsOf(first), this.#settings);
  }

  keeps(mesh: Mesh, settings: InheritedSettings | undefined): boolean {
    const at = 16 * this.#places.get(mesh)!;
    const stays = settings === this.#settings && this.#fits(mesh);
    // The place of one that leaves is flattened to a point, so that no other has to move into it.
    const elements = stays ? mesh.matrixWorld.elements : new Float64Array(16);
    if (copyMatrix(elements, this.#matrices.subarray(at, at + 16))) {
      this.#body.setCopies({ count: this.#matrices.length / 16, matrices: this.#matrices });
    }
    if (!stays) {
      this.#places.delete(mesh);
      this.#stores.tolerances.delete(mesh);
    }
    return stays;
  }

  dispose(): void {
    this.#body.dispose();
  }

  #fits({ geometry, material }: Mesh): boolean {
    return geometry === this.#geometry && material === this.#material;
  }

  #setTolerances(): void {
    if (this.#body.coarseness + this.#settings.tolerance === 0) return;
    for (const mesh of this.#places.keys()) setTolerance(this.#stores, mesh, this.#settings, this.#body.coarseness);
  }
}
