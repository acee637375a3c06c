import type { BufferGeometry, Mesh } from 'three/webgpu';
import { getOrCreate } from '../gpu/maps.js';
import type { InstanceDescription } from '../world/description.js';
import { Body, signParts, type Stores } from './body.js';
import { UNTINTED } from './followers.js';
import { isPosed, partsOf, type Part } from './geometry.js';
import { Signature } from './signature.js';
import type { TracedMeshes } from './survey.js';

/** A triangle's part number has 16 bits, and a part that leaves costs rays until the whole tree goes. */
const MAX_MERGED_MESHES = 1024;
/** Keeps one tree within a storage binding, and its build short. */
const MAX_MERGED_TRIANGLES = 1_000_000;

interface Member {
  parts: Part[];
  signature: Signature;
  /** In the scene and unchanged, in this frame. */
  isShown: boolean;
}

/**
 * Sibling meshes that stand in the same place, as a glTF mesh's primitives do, in one tree: their boxes overlap, so
 * a tree each would be slow to trace. One that moves or changes on its own leaves, and its old triangles are hidden.
 */
export class MergedMeshes {
  readonly #members = new Map<Mesh, Member>();
  readonly #parts: Part[];
  readonly #body: Body;
  readonly #place = new Signature();
  readonly #castsShadows: boolean;

  constructor(meshes: readonly Mesh[], castsShadows: boolean, stores: Stores) {
    for (const mesh of meshes) {
      const member = { parts: partsOf(mesh), signature: new Signature(), isShown: true };
      MergedMeshes.#hasChanged(mesh, member);
      this.#members.set(mesh, member);
    }
    this.#parts = [...this.#members.values()].flatMap(({ parts }) => parts);
    this.#body = new Body(stores);
    this.#castsShadows = castsShadows;
  }

  /** Those that have not left it. */
  get meshes(): Iterable<Mesh> {
    return this.#members.keys();
  }

  /** Adds its instance to `out`, and takes its meshes out of `traced`. False once none of them is there. */
  update(traced: TracedMeshes, out: InstanceDescription[]): boolean {
    let shown: Mesh | undefined;
    for (const [mesh, member] of this.#members) {
      member.isShown = traced.has(mesh);
      if (!member.isShown) continue;
      const isApart = shown !== undefined && !mesh.matrixWorld.equals(shown.matrixWorld);
      if (MergedMeshes.#hasChanged(mesh, member) || isApart || traced.get(mesh)!.castShadows !== this.#castsShadows) {
        this.#members.delete(mesh);
      } else {
        traced.delete(mesh);
        shown ??= mesh;
      }
    }
    if (!shown) return false;
    const matrix = shown.matrixWorld;
    const state = {
      moved: this.#place.addAll(matrix.elements).changed(),
      castsShadows: this.#castsShadows,
      placements: () => [{ matrix, tint: UNTINTED }],
      isShown: (part: Part) => this.#members.get(part.mesh)?.isShown ?? false,
    };
    this.#body.update(this.#parts, state, out);
    return true;
  }

  dispose(): void {
    this.#body.dispose();
  }

  /** Also takes over a new material, which needs no new tree. */
  static #hasChanged(mesh: Mesh, { parts, signature }: Member): boolean {
    const now = partsOf(mesh);
    now.slice(0, parts.length).forEach(({ material }, i) => (parts[i].material = material));
    return signParts(signature, now).add(mesh.parent).addAll(mesh.matrix.elements).changed();
  }
}

/** The sets of `fresh` meshes that are worth one tree. A geometry that several meshes use stays shared. */
export function findMerges(fresh: readonly Mesh[], traced: TracedMeshes): Mesh[][] {
  const uses = new Map<BufferGeometry, number>();
  for (const { geometry } of traced.keys()) uses.set(geometry, (uses.get(geometry) ?? 0) + 1);
  const sets = new Map<string, { meshes: Mesh[]; triangles: number }>();
  for (const mesh of fresh) {
    if ('isInstancedMesh' in mesh || 'isBatchedMesh' in mesh || isPosed(mesh) || uses.get(mesh.geometry)! > 1) continue;
    const key = `${mesh.parent?.id} ${traced.get(mesh)!.castShadows} ${mesh.matrixWorld.elements.join()}`;
    const set = getOrCreate(sets, key, () => ({ meshes: [] as Mesh[], triangles: 0 }));
    const triangles = partsOf(mesh).reduce((sum, part) => sum + part.triangleCount, set.triangles);
    if (set.meshes.length === MAX_MERGED_MESHES || triangles > MAX_MERGED_TRIANGLES) continue;
    set.meshes.push(mesh);
    set.triangles = triangles;
  }
  return [...sets.values()].map(({ meshes }) => meshes).filter((meshes) => meshes.length > 1);
}
