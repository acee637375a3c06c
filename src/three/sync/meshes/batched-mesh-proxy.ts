import { Color, Matrix4, type BatchedMesh } from 'three/webgpu';
import { getOrCreate } from '../../../util/maps.js';
import { batchInstancesOf, batchVersionOf } from '../../internals/batched-mesh.js';
import { materialsOf } from '../../materials/kinds.js';
import { partsOf } from '../geometry/read-geometry.js';
import { meshRequest } from '../geometry/requests.js';
import { MeshInstance } from './mesh-instance.js';
import { MeshProxy } from './mesh-proxy.js';

/** The batch's instances of one geometry, as the copies of one of ours. Each keeps its place while it is there. */
interface Group {
  instance: MeshInstance;
  /** The id of three's instance in each place, or NONE. */
  ids: number[];
  matrices: number[];
  tints: number[];
}

const NONE = -1;
/** The matrix of a place that is empty or hidden flattens its copy to a point, which no ray meets. */
const FLAT = new Matrix4().multiplyScalar(0);
const matrix = new Matrix4();
const color = new Color();

/** The proxy of a BatchedMesh. */
export class BatchedMeshProxy extends MeshProxy<BatchedMesh> {
  /** By the id of a geometry in the batch. */
  readonly #groups = new Map<number, Group>();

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
    for (const { active, visible, geometryIndex } of instances) {
      check.addNumber(active ? 2 * geometryIndex + Number(visible) : NONE);
    }
    if (check.changedSoFar() && this.tracing !== 'none') this.#followInstances(false);
  }

  protected override trace(): void {
    if (this.tracing !== 'none') return this.#followInstances(true);
    for (const { instance } of this.#groups.values()) instance.dispose();
    this.#groups.clear();
  }

  protected override move(): void {
    for (const { instance } of this.#groups.values()) instance.move();
  }

  #followInstances(isRefresh: boolean): void {
    const { object: mesh, settings } = this;
    const known = new Set(this.#groups.keys());
    this.#regroup();
    for (const [geometryId, group] of this.#groups) {
      if (group.ids.every((id) => id === NONE)) {
        group.instance.dispose();
        this.#groups.delete(geometryId);
        continue;
      }
      this.#copy(group);
      if (known.has(geometryId) && !isRefresh) continue;
      const parts = partsOf(mesh, mesh.getGeometryRangeAt(geometryId)!);
      group.instance.set(meshRequest(parts, settings), parts, settings, this.tracing === 'traced');
    }
  }

  /** Moves each of three's instances that has come, gone or taken another geometry to its group. */
  #regroup(): void {
    const instances = batchInstancesOf(this.object);
    const isPlaced = new Uint8Array(instances.length);
    for (const [geometryId, { ids }] of this.#groups) {
      for (let place = 0; place < ids.length; place++) {
        const instance = instances[ids[place]];
        if (instance?.active && instance.geometryIndex === geometryId) isPlaced[ids[place]] = 1;
        else ids[place] = NONE;
      }
    }
    const lastFilled = new Map<Group, number>();
    instances.forEach(({ active, geometryIndex }, id) => {
      if (!active || isPlaced[id]) return;
      const group = getOrCreate(this.#groups, geometryIndex, () => this.#newGroup());
      const free = group.ids.indexOf(NONE, lastFilled.get(group));
      lastFilled.set(group, free < 0 ? group.ids.length : free);
      group.ids[lastFilled.get(group)!] = id;
    });
  }

  #newGroup(): Group {
    return { instance: new MeshInstance(this.context, this.object, this), ids: [], matrices: [], tints: [] };
  }

  #copy({ instance, ids, matrices, tints }: Group): void {
    const mesh = this.object;
    ids.forEach((id, place) => {
      const isShown = id !== NONE && mesh.getVisibleAt(id);
      (isShown ? mesh.getMatrixAt(id, matrix) : FLAT).toArray(matrices, 16 * place);
      if (isShown) mesh.getColorAt(id, color);
      else color.setScalar(1);
      color.toArray(tints, 3 * place);
    });
    instance.setCopies({ count: ids.length, matrices, tints });
  }
}
