import { Color, Matrix4, type BatchedMesh } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import { batchInstancesOf, batchVersionOf } from '../../internals/batched-mesh.js';
import { materialsOf } from '../../materials/kinds.js';
import { partsOf } from '../geometry/read-geometry.js';
import { meshRequest } from '../geometry/requests.js';
import { MeshInstance } from './mesh-instance.js';
import { MeshProxy } from './mesh-proxy.js';

/** The batch's instances of one geometry, as the copies of one of ours. Each keeps its copy while it is there. */
class Group {
  readonly matrices: number[] = [];
  readonly tints: number[] = [];
  readonly freeCopies: number[] = [];

  constructor(readonly instance: MeshInstance) {}
}

/** The matrix of a copy that is free or hidden flattens it to a point, which no ray meets. */
const FLAT = new Matrix4().multiplyScalar(0);
const matrix = new Matrix4();
const color = new Color();

/** The proxy of a BatchedMesh. */
export class BatchedMeshProxy extends MeshProxy<BatchedMesh> {
  /** By the id of a geometry in the batch. */
  readonly #groups = new Map<number, Group>();
  /** By the id of an instance in the batch. */
  #places: ({ group: Group; copy: number } | undefined)[] = [];

  protected override get ownTolerance(): number {
    const [{ displacementMap, displacementScale = 1, displacementBias = 0 }] = materialsOf(this.object);
    const displacement = Math.max(Math.abs(displacementBias), Math.abs(displacementBias + displacementScale));
    const coarseness = Math.max(0, ...Array.from(this.#groups.values(), ({ instance }) => instance.coarseness));
    return coarseness + (displacementMap ? displacement : 0);
  }

  protected override follow(isAltered: boolean, hasMoved: boolean): void {
    super.follow(isAltered, hasMoved);
    const { object: mesh, check } = this;
    const instances = batchInstancesOf(mesh);
    check.addNumber(batchVersionOf(mesh)).addNumber(instances.length);
    for (const { active, visible, geometryIndex } of instances)
      check.addNumber(active ? 2 * geometryIndex + Number(visible) : -1);
    if (check.changedSoFar()) this.trace(new Set(this.#groups.keys()));
  }

  /** The groups of the geometries that are `unchanged` need only their copies. */
  protected override trace(unchanged?: Set<number>): void {
    const { object: mesh, settings, tracing } = this;
    this.#placeCopies(tracing === 'none' ? [] : batchInstancesOf(mesh));
    for (const [geometryId, { instance, matrices, tints, freeCopies }] of this.#groups) {
      const count = matrices.length / 16;
      if (freeCopies.length === count) {
        instance.dispose();
        this.#groups.delete(geometryId);
        continue;
      }
      instance.setCopies({ count, matrices, tints });
      if (unchanged?.has(geometryId)) continue;
      const parts = partsOf(mesh, mesh.getGeometryRangeAt(geometryId)!);
      instance.set(meshRequest(parts, settings), parts, settings, tracing === 'traced');
    }
  }

  protected override move(): void {
    for (const { instance } of this.#groups.values()) instance.move();
  }

  #placeCopies(instances: ReturnType<typeof batchInstancesOf>): void {
    const { object: mesh, context } = this;
    const newGroup = (): Group => new Group(new MeshInstance(context, mesh, this));
    const groups = instances.map(
      ({ active, geometryIndex }) => active && getOrCreate(this.#groups, geometryIndex, newGroup),
    );
    this.#places.forEach((place, id) => {
      if (!place || place.group === groups[id]) return;
      place.group.freeCopies.push(place.copy);
      FLAT.toArray(place.group.matrices, 16 * place.copy);
      this.#places[id] = undefined;
    });
    groups.forEach((group, id) => {
      if (!group) return;
      const { copy } = (this.#places[id] ??= { group, copy: group.freeCopies.pop() ?? group.matrices.length / 16 });
      (instances[id].visible ? mesh.getMatrixAt(id, matrix) : FLAT).toArray(group.matrices, 16 * copy);
      mesh.getColorAt(id, color).toArray(group.tints, 3 * copy);
    });
  }
}
