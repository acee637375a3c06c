import type { Matrix4, Object3D } from 'three/webgpu';
import { sameItems } from '../../util/maps.js';
import type { MaterialDescription, Rgb } from '../../materials/description.js';
import type { Copies, InstanceDescription } from '../../world/description.js';
import type { Instances } from '../../world/instances/instances.js';
import type { Part } from './geometry/read-geometry.js';
import { NOTHING, type Materials } from '../materials/materials.js';
import type { AnyMaterial } from '../materials/kinds.js';
import type { InheritedSettings } from './object-settings.js';
import { keyOf, signParts } from './geometry/part-keys.js';
import type { Rota } from './rota.js';
import type { Shape, Shapes } from './geometry/geometry-cache.js';
import { copyMatrix } from './node-state.js';
import { Signature } from '../../util/dirty-check.js';
import type { VertexPrograms } from './geometry/vertex-programs.js';

export interface Stores {
  shapes: Shapes;
  materials: Materials;
  programs: VertexPrograms;
  instances: Instances;
  /** The materials that bodies wear, to be looked at for edits. */
  worn: Rota<MaterialDescription>;
  /** Bodies whose next shape is being built. */
  waiting: Set<Body>;
  tolerances: Map<Object3D, number>;
}

export const UNTINTED: Rgb = [1, 1, 1];

/** One shape with its materials, placed any number of times. It keeps its last shape until the next is ready. */
export class Body {
  readonly #stores: Stores;
  readonly #triangles = new Signature();
  readonly #matrix = new Float64Array(16);
  readonly #onShape: (() => void) | undefined;
  #description: InstanceDescription | undefined;
  #copies: Copies | undefined;
  #parts: readonly Part[] = [];
  /** By part; none for one that is hidden. */
  #worn: (AnyMaterial | undefined)[] = [];
  #looks: MaterialDescription[] = [];
  #settings!: InheritedSettings;
  #shape: Shape | undefined;
  #next: Shape | undefined;
  #isOutdated = false;

  /** `onShape` hears when a new shape takes the place of the last. */
  constructor(stores: Stores, onShape?: () => void) {
    this.#stores = stores;
    this.#onShape = onShape;
  }

  /** How far its traced vertices are from the parts' own. */
  get coarseness(): number {
    return this.#shape?.coarseness ?? 0;
  }

  /** Follows the parts' triangles. True if they changed. */
  reshape(parts: readonly Part[], settings: InheritedSettings): boolean {
    const hasChanged = signParts(this.#triangles, parts).add(settings.simplify).add(settings.impostor).changed();
    if (hasChanged) this.setParts(parts, settings);
    return (
      this.dress(
        parts.map(({ material }) => material),
        settings,
      ) || hasChanged
    );
  }

  /** For parts whose triangles are not those of the last. */
  setParts(parts: readonly Part[], settings: InheritedSettings): void {
    this.#parts = parts;
    this.#settings = settings;
    this.#isOutdated = true;
    this.followShape();
  }

  /** Gives each part its material, or hides it with none. True if anything changed. */
  dress(materials: (AnyMaterial | undefined)[], settings: InheritedSettings): boolean {
    const isResettled = settings !== this.#settings;
    this.#worn = materials;
    this.#settings = settings;
    if (this.followLooks()) return true;
    if (isResettled) this.#describe();
    return isResettled;
  }

  /** A material gets another description when its mesh is clipped or its nodes depend on the mesh. True if one did. */
  followLooks(): boolean {
    const { materials, worn } = this.#stores;
    const looks = this.#worn.map((material, i) =>
      material ? materials.describe(material, this.#parts[i]?.mesh) : NOTHING,
    );
    if (sameItems(looks, this.#looks)) return false;
    for (const look of looks) worn.add(look);
    this.#undress();
    this.#looks = looks;
    this.#describe();
    return true;
  }

  /** True if it moved. */
  place({ elements }: Matrix4): boolean {
    const hasMoved = copyMatrix(elements, this.#matrix);
    if (hasMoved) this.#announce(undefined);
    return hasMoved;
  }

  /** Call it whenever the copies have changed, before `place`. */
  setCopies(copies: Copies): void {
    this.#copies = copies;
    if (this.#description) this.#description.copies = copies;
    this.#announce(copies.edited);
  }

  /** Takes over the next shape if it is ready, and asks for another if the parts have changed since. */
  followShape(): void {
    const { shapes, waiting } = this.#stores;
    const before = this.#shape;
    // Twice, since a shape that other meshes share is ready as soon as it is asked for.
    for (let round = 0; round < 2; round++) {
      if (this.#next?.finished) {
        shapes.release(this.#shape, false);
        [this.#shape, this.#next] = [this.#next, undefined];
      }
      if (this.#isOutdated && !this.#next && this.#parts.length > 0) {
        this.#next = shapes.acquire(keyOf(this.#parts), this.#parts, this.#settings);
        this.#isOutdated = false;
      }
    }
    if (this.#next) waiting.add(this);
    else waiting.delete(this);
    if (this.#shape === before) return;
    this.#describe();
    this.#onShape?.();
  }

  dispose(): void {
    const { shapes, waiting, instances } = this.#stores;
    if (this.#description) instances.remove(this.#description);
    this.#undress();
    waiting.delete(this);
    shapes.release(this.#shape, true);
    shapes.release(this.#next, true);
  }

  #undress(): void {
    const { materials, worn } = this.#stores;
    for (const look of this.#looks) if (worn.remove(look)) materials.release(look);
  }

  #describe(): void {
    const { materials, instances } = this.#stores;
    const geometry = this.#shape?.geometry;
    const old = this.#description;
    if (!geometry || this.#worn.length === 0) {
      if (old) instances.remove(old);
      this.#description = undefined;
      return;
    }
    // While a new shape is built, the old one may have more parts than the mesh now has.
    const looks = geometry.partTriangleCounts.map((_, i) => this.#looks[i] ?? NOTHING);
    const description = {
      version: old?.version ?? 0,
      geometry,
      materials: old && sameItems(looks, old.materials) ? old.materials : materials.share(looks),
      world_from_object: this.#matrix,
      tint: UNTINTED,
      castsShadows: this.#settings.castShadows,
      scattered: this.#settings.scattered,
      copies: this.#copies,
    };
    this.#description = old ? Object.assign(old, description) : description;
    this.#announce(undefined);
  }

  #announce(edited: Copies['edited']): void {
    if (this.#copies) this.#copies.edited = edited;
    if (!this.#description) return;
    this.#description.version++;
    this.#stores.instances.put(this.#description);
  }
}
