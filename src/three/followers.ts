import { Color, Matrix4, type BatchedMesh, type InstancedMesh, type Mesh } from 'three/webgpu';
import { getOrCreate } from '../gpu/maps.js';
import type { Rgb } from '../materials/description.js';
import type { InstanceDescription } from '../world/description.js';
import { batchInstancesOf } from './backend.js';
import { Body, signParts, type Placement, type Stores } from './body.js';
import { partsOf, type Part } from './geometry.js';
import { rgbOf } from './materials.js';
import { Signature } from './signature.js';

/** Keeps the instances of one object of the scene up to date. */
export interface Follower {
  update(castsShadows: boolean, out: InstanceDescription[]): void;
  dispose(): void;
}

export const UNTINTED: Rgb = [1, 1, 1];
const matrix = new Matrix4();
const color = new Color();

export function* placementsOf(mesh: Mesh): Generator<Placement, void, void> {
  if (!('isInstancedMesh' in mesh)) return yield { matrix: mesh.matrixWorld, tint: UNTINTED };
  const instanced = mesh as InstancedMesh;
  for (let i = 0; i < Math.min(instanced.count, instanced.instanceMatrix.count); i++) {
    instanced.getMatrixAt(i, matrix);
    if (instanced.instanceColor) instanced.getColorAt(i, color);
    yield { matrix: matrix.premultiply(mesh.matrixWorld), tint: instanced.instanceColor ? rgbOf(color) : UNTINTED };
  }
}

/** A Mesh, a SkinnedMesh or an InstancedMesh. */
class MeshFollower implements Follower {
  readonly #mesh: Mesh & Partial<Pick<InstancedMesh, 'instanceMatrix' | 'instanceColor'>>;
  readonly #body: Body;
  readonly #shape = new Signature();
  readonly #place = new Signature();

  constructor(mesh: Mesh, stores: Stores) {
    this.#mesh = mesh;
    this.#body = new Body(stores);
  }

  update(castsShadows: boolean, out: InstanceDescription[]): void {
    const mesh = this.#mesh;
    const parts = partsOf(mesh);
    if (signParts(this.#shape, parts).changed()) this.#body.outdate();
    const place = this.#place.addAll(mesh.matrixWorld.elements).add(mesh.count);
    for (const attribute of [mesh.instanceMatrix, mesh.instanceColor]) place.add(attribute).add(attribute?.version);
    this.#body.update(parts, { moved: place.changed(), castsShadows, placements: () => placementsOf(mesh) }, out);
  }

  dispose(): void {
    this.#body.dispose();
  }
}

/** A BatchedMesh: a body for each of its geometries. */
class BatchFollower implements Follower {
  readonly #mesh: BatchedMesh;
  readonly #stores: Stores;
  readonly #bodies = new Map<number, { body: Body; shape: Signature }>();

  constructor(mesh: BatchedMesh, stores: Stores) {
    this.#mesh = mesh;
    this.#stores = stores;
  }

  update(castsShadows: boolean, out: InstanceDescription[]): void {
    const shown = this.#instancesByGeometry();
    for (const [geometryId, { body }] of this.#bodies) {
      if (shown.has(geometryId)) continue;
      body.dispose();
      this.#bodies.delete(geometryId);
    }
    for (const [geometryId, ids] of shown) {
      const { body, shape } = getOrCreate(this.#bodies, geometryId, () => ({
        body: new Body(this.#stores),
        shape: new Signature(),
      }));
      const parts: Part[] = partsOf(this.#mesh, this.#mesh.getGeometryRangeAt(geometryId)!);
      if (signParts(shape, parts).changed()) body.outdate();
      body.update(parts, { moved: true, castsShadows, placements: () => this.#placements(ids) }, out);
    }
  }

  dispose(): void {
    for (const { body } of this.#bodies.values()) body.dispose();
  }

  #instancesByGeometry(): Map<number, number[]> {
    const byGeometry = new Map<number, number[]>();
    for (const [id, { active, visible, geometryIndex }] of batchInstancesOf(this.#mesh).entries()) {
      if (active && visible) getOrCreate(byGeometry, geometryIndex, (): number[] => []).push(id);
    }
    return byGeometry;
  }

  *#placements(ids: readonly number[]): Generator<Placement> {
    for (const id of ids) {
      this.#mesh.getMatrixAt(id, matrix);
      this.#mesh.getColorAt(id, color);
      yield { matrix: matrix.premultiply(this.#mesh.matrixWorld), tint: rgbOf(color) };
    }
  }
}

export function follow(mesh: Mesh, stores: Stores): Follower {
  return 'isBatchedMesh' in mesh ? new BatchFollower(mesh as BatchedMesh, stores) : new MeshFollower(mesh, stores);
}
