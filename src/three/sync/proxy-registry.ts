import type { BatchedMesh, BufferGeometry, Mesh } from 'three/webgpu';
import { getOrCreate } from '../../util/maps.js';
import { BatchFollower } from './batched-mesh-proxy.js';
import type { Stores } from './mesh-instance.js';
import { Cohort } from './static-batch.js';
import { MeshFollower, type Follower } from './mesh-proxy.js';
import { materialsOf } from './geometry/read-geometry.js';
import { findMerges, MergedMeshes } from './merged-meshes.js';
import { isPosed } from './geometry/pose-reader.js';
import { Rota } from './rota.js';
import type { TracedMeshes } from './traversal.js';
import { isShaped } from './geometry/vertex-programs.js';

const isPlain = (mesh: Mesh): boolean =>
  !('isInstancedMesh' in mesh || 'isBatchedMesh' in mesh || isPosed(mesh) || materialsOf(mesh).some(isShaped));

/** Splits `items` into those with the same key. */
function split<Item>(items: readonly Item[], keyOf: (item: Item) => unknown): Item[][] {
  const groups = new Map<unknown, Item[]>();
  for (const item of items) getOrCreate(groups, keyOf(item), (): Item[] => []).push(item);
  return [...groups.values()];
}

/** Gives each traced mesh a follower, and the followers their turns. */
export class Roster {
  readonly #traced: TracedMeshes;
  readonly #stores: Stores;
  readonly #merges: boolean;
  readonly #followers = new Map<Mesh, Follower>();
  readonly #awake = new Set<Follower>();
  readonly #rota = new Rota<Follower>();
  /** Those that have lost or shown a mesh in this frame. */
  readonly #unsettled = new Set<Follower>();
  /** A mesh that has left a merge is likely to change again. */
  readonly #restless = new WeakSet<Mesh>();
  /** The id of the only mesh that was seen with a geometry, or -1. A geometry that several use stays shared. */
  readonly #soleUsers = new WeakMap<BufferGeometry, number>();
  #orphans: Mesh[] = [];

  constructor(traced: TracedMeshes, stores: Stores, merges: boolean) {
    this.#traced = traced;
    this.#stores = stores;
    this.#merges = merges;
  }

  /** Empties `touched`. */
  update(touched: Set<Mesh>): void {
    for (const mesh of touched) {
      const follower = this.#followers.get(mesh);
      const settings = this.#traced.get(mesh);
      if (!follower?.keeps(mesh, settings)) this.#orphan(mesh);
      if (follower) this.#unsettled.add(follower);
      if (follower instanceof MeshFollower || follower instanceof BatchFollower)
        this.#rouse(follower, !settings?.static);
    }
    touched.clear();
    for (const follower of this.#unsettled) if (!follower.isSpent) follower.update();
    for (const follower of this.#awake) if (!follower.isSpent) follower.update();
    this.#rota.visit((follower) => !follower.isSpent && follower.inspect());
    // Before any is dismissed, so that a shape which both use is not dropped in between.
    if (this.#orphans.length > 0) this.#assign();
    for (const follower of this.#unsettled) if (follower.isSpent) this.#dismiss(follower);
    this.#unsettled.clear();
  }

  dispose(): void {
    for (const follower of new Set(this.#followers.values())) this.#dismiss(follower);
    this.#followers.clear();
  }

  #orphan(mesh: Mesh): void {
    const follower = this.#followers.get(mesh);
    if (follower) this.#unsettled.add(follower);
    if (follower instanceof MergedMeshes) this.#restless.add(mesh);
    this.#followers.delete(mesh);
    if (this.#traced.has(mesh)) this.#orphans.push(mesh);
  }

  #assign(): void {
    const [traced, stores, orphans] = [this.#traced, this.#stores, this.#orphans];
    this.#orphans = [];
    for (const { geometry, id } of orphans)
      this.#soleUsers.set(geometry, (this.#soleUsers.get(geometry) ?? id) === id ? id : -1);
    const plain = orphans.filter(isPlain);
    const still = plain.filter((mesh) => traced.get(mesh)!.static);
    for (const meshes of split(still, ({ geometry }) => geometry)
      .flatMap((same) => split(same, ({ material }) => material))
      .flatMap((same) => split(same, (mesh) => traced.get(mesh)))) {
      if (meshes.length > 1) this.#enlist(meshes, new Cohort(meshes, traced.get(meshes[0])!, stores));
    }
    const mergeable = plain.filter(
      (mesh) => this.#soleUsers.get(mesh.geometry) === mesh.id && !this.#restless.has(mesh),
    );
    for (const meshes of this.#merges && mergeable.length > 1 ? findMerges(mergeable, traced) : []) {
      this.#enlist(meshes, new MergedMeshes(meshes, traced.get(meshes[0])!, stores, (mesh) => this.#orphan(mesh)));
    }
    for (const mesh of orphans) {
      if (this.#followers.has(mesh)) continue;
      const Kind = 'isBatchedMesh' in mesh ? BatchFollower : MeshFollower;
      this.#enlist([mesh], new Kind(mesh as BatchedMesh, traced.get(mesh)!, stores));
    }
  }

  #enlist(meshes: readonly Mesh[], follower: Follower): void {
    for (const mesh of meshes) this.#followers.set(mesh, follower);
    this.#rota.add(follower);
    this.#rouse(follower, !this.#traced.get(meshes[0])!.static);
  }

  #rouse(follower: Follower, isAwake: boolean): void {
    if (isAwake) this.#awake.add(follower);
    else this.#awake.delete(follower);
  }

  #dismiss(follower: Follower): void {
    if (follower instanceof MergedMeshes) for (const mesh of follower.meshes) this.#followers.delete(mesh);
    this.#awake.delete(follower);
    this.#rota.remove(follower);
    follower.dispose();
  }
}
