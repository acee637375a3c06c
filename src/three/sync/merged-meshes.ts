import type { Mesh } from 'three/webgpu';
import { getOrCreate } from '../../util/maps.js';
import { Body, type Stores } from './mesh-instance.js';
import { Glance, type Follower } from './mesh-proxy.js';
import { materialsOf, partsOf, type Part } from './geometry/read-geometry.js';
import type { InheritedSettings } from './object-settings.js';
import { signParts } from './geometry/part-keys.js';
import { Rota } from './rota.js';
import { copyMatrix } from './node-state.js';
import { Signature } from '../../util/dirty-check.js';
import type { TracedMeshes } from './traversal.js';
import { isShaped } from './geometry/vertex-programs.js';

/** A triangle's part number has 16 bits, and a part that leaves costs rays until the whole tree goes. */
const MAX_MERGED_MESHES = 1024;
/** Keeps one tree within a storage binding, and its build short. */
const MAX_MERGED_TRIANGLES = 1_000_000;

interface Member {
  mesh: Mesh;
  parts: Part[];
  signature: Signature;
  glance: Glance;
  matrix: Float64Array;
  isShown: boolean;
}

/** Meshes with the same key can be one instance. */
const styleOf = ({
  castShadows,
  scattered,
  static: isStatic,
  simplify,
  impostor,
  tolerance,
}: InheritedSettings): string => [castShadows, scattered, isStatic, simplify, impostor, tolerance].join();

/**
 * Sibling meshes that stand in the same place, as a glTF mesh's primitives do, in one tree: their boxes overlap, so
 * a tree each would be slow to trace. One that moves or changes on its own leaves, and its old triangles are hidden.
 */
export class MergedMeshes implements Follower {
  readonly #members = new Map<Mesh, Member>();
  readonly #rota = new Rota<Member>();
  readonly #parts: Part[];
  readonly #body: Body;
  readonly #settings: InheritedSettings;
  readonly #onLeave: (mesh: Mesh) => void;
  #shownCount: number;
  #isDressed = false;

  /** `onLeave` hears of a mesh that has changed, and needs another follower. */
  constructor(meshes: readonly Mesh[], settings: InheritedSettings, stores: Stores, onLeave: (mesh: Mesh) => void) {
    for (const mesh of meshes) {
      const matrix = new Float64Array(mesh.matrix.elements);
      const member = {
        mesh,
        parts: partsOf(mesh),
        signature: new Signature(),
        glance: new Glance(),
        matrix,
        isShown: true,
      };
      this.#hasChanged(member);
      this.#members.set(mesh, member);
      this.#rota.add(member);
    }
    this.#parts = [...this.#members.values()].flatMap(({ parts }) => parts);
    this.#shownCount = meshes.length;
    this.#settings = settings;
    this.#onLeave = onLeave;
    this.#body = new Body(stores);
    this.#body.setParts(this.#parts, settings);
    this.update();
  }

  get isSpent(): boolean {
    return this.#shownCount === 0;
  }

  /** Those that have not left it, shown or not. */
  get meshes(): Iterable<Mesh> {
    return this.#members.keys();
  }

  update(): void {
    let first: Mesh | undefined;
    for (const member of this.#members.values()) {
      const { mesh, isShown, glance, matrix } = member;
      if (!isShown) continue;
      const isApart =
        copyMatrix(mesh.matrix.elements, matrix) || (first && !mesh.matrixWorld.equals(first.matrixWorld));
      if (isApart || (glance.differs(mesh) && this.#hasChanged(member))) this.#expel(member);
      else first ??= mesh;
    }
    if (first) this.#body.place(first.matrixWorld);
    if (this.#isDressed) return;
    const materials = this.#parts.map(({ mesh, material }) =>
      this.#members.get(mesh)?.isShown ? material : undefined,
    );
    this.#body.dress(materials, this.#settings);
    this.#isDressed = true;
  }

  inspect(): boolean {
    this.#rota.visit((member) => member.isShown && this.#hasChanged(member) && this.#expel(member));
    const wasDressed = this.#isDressed;
    if (this.#settings.static || !wasDressed) this.update();
    return this.#body.followLooks() || !wasDressed;
  }

  keeps(mesh: Mesh, settings: InheritedSettings | undefined): boolean {
    const member = this.#members.get(mesh)!;
    const stays = !settings || (styleOf(settings) === styleOf(this.#settings) && !this.#hasChanged(member));
    if (stays) this.#show(member, settings !== undefined);
    else this.#drop(member);
    return stays;
  }

  dispose(): void {
    this.#body.dispose();
  }

  #show(member: Member, isShown: boolean): void {
    this.#shownCount += Number(isShown) - Number(member.isShown);
    this.#isDressed &&= isShown === member.isShown;
    member.isShown = isShown;
  }

  #drop(member: Member): void {
    this.#show(member, false);
    this.#members.delete(member.mesh);
    this.#rota.remove(member);
  }

  #expel(member: Member): true {
    this.#drop(member);
    this.#onLeave(member.mesh);
    return true;
  }

  /** Also takes over a new material, which needs no new tree. */
  #hasChanged({ mesh, parts, signature, glance }: Member): boolean {
    const now = partsOf(mesh);
    glance.take(mesh);
    for (let i = 0; i < Math.min(parts.length, now.length); i++) {
      this.#isDressed &&= parts[i].material === now[i].material;
      parts[i].material = now[i].material;
    }
    return signParts(signature, now).add(mesh.parent).add(materialsOf(mesh).some(isShaped)).changed();
  }
}

/** The sets of plain meshes that are worth one tree. */
export function findMerges(meshes: readonly Mesh[], traced: TracedMeshes): Mesh[][] {
  const sets = new Map<string, { meshes: Mesh[]; triangles: number }>();
  for (const mesh of meshes) {
    const settings = traced.get(mesh)!;
    if (settings.simplify + settings.tolerance > 0 || settings.impostor) continue;
    const key = `${mesh.parent?.id} ${styleOf(settings)} ${mesh.matrixWorld.elements.join()}`;
    const set = getOrCreate(sets, key, () => ({ meshes: [] as Mesh[], triangles: 0 }));
    const triangles = partsOf(mesh).reduce((sum, part) => sum + part.triangleCount, set.triangles);
    if (set.meshes.length === MAX_MERGED_MESHES || triangles > MAX_MERGED_TRIANGLES) continue;
    set.meshes.push(mesh);
    set.triangles = triangles;
  }
  return [...sets.values()].map((set) => set.meshes).filter(({ length }) => length > 1);
}
