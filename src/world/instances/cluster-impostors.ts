import type { Accelerator } from '../../bvh/accelerator.js';
import { voxelizeImpostor } from '../../bvh/procedural/impostor.js';
import type { Scheduler, Steps, Task } from '../../util/scheduler.js';
import type { Warnings } from '../../util/warnings.js';
import { sphereAround } from '../dirty-regions.js';
import type { GeometryStore } from '../geometry-store.js';
import type { Geometry } from '../geometry.js';
import { proceduralSource } from '../procedural-source.js';
import { readCluster } from './cluster-triangles.js';
import { MIN_CLUSTERED_COPIES, type Cluster } from './clusters.js';
import { splitIntoClusters } from './split-clusters.js';
import type { Instance, InstanceDescription } from './instance.js';
import type { Instances } from './instances.js';

export interface ImpostorStores {
  accelerator: Accelerator;
  geometries: GeometryStore;
  instances: Instances;
  scheduler: Scheduler;
  warnings: Warnings;
}

/** An impostor is 32 voxels a side, so a flat cluster of this many copies has a voxel for each. */
const MAX_CLUSTER_COPIES = 1024;
/** The budget holds at least this many clusters, so that it is not spent in steps that are too coarse. */
const CLUSTERS_IN_BUDGET = 16;
/** However small the budget, clusters are large enough that all copies fit in about this many. */
const MAX_CLUSTERS = 1024;
/** An instance is clustered anew when moves have made one of its clusters this many times as wide. */
const MAX_SPREAD = 3;

/** What is in the place of one cluster. The old impostor stays until a new one is built. */
interface Impostor {
  task?: Task;
  building?: Geometry;
  placed?: Instance;
}

/** An instance as it was when it was clustered. */
interface Source {
  description: InstanceDescription;
  count: number;
  splitting: Task;
  /** Whether copies have moved so far that its clusters no longer stand together. */
  hasDispersed?: boolean;
  impostors: Map<Cluster, Impostor>;
}

/** Groups the copies that are over the budget into clusters, and keeps an impostor in the place of each hidden cluster. */
export class ClusterImpostors {
  readonly #stores: ImpostorStores;
  readonly #sources = new Map<Instance, Source>();
  readonly #matrices = (): Float64Array => this.#stores.accelerator.matrices;

  constructor(stores: ImpostorStores) {
    this.#stores = stores;
  }

  /** Forgets the clusters of instances that are no longer what they were. It may remove instances. */
  dropOutdated(instanceBudget: number): void {
    const { instances } = this.#stores;
    for (const [instance, source] of this.#sources) {
      const isSame = instance.description === source.description && instance.slots.length === source.count;
      if (isSame && !source.hasDispersed && instances.count > instanceBudget) continue;
      source.splitting.cancel();
      for (const impostor of source.impostors.values()) this.#free(impostor);
      this.#sources.delete(instance);
      instance.clustering = undefined;
      if (instances.count > instanceBudget) instances.culling.wake();
      else instances.culling.judgeAtOnce();
    }
  }

  /** Follows the culling's verdicts. It may remove instances. */
  update(instanceBudget: number): void {
    const { instances, warnings } = this.#stores;
    const { culling } = instances;
    for (const instance of culling.takeUnclustered())
      if (!this.#sources.has(instance) && !instance.isRemoved) this.#split(instance, instanceBudget);
    for (const [instance, source] of this.#sources)
      for (const cluster of instance.clustering?.clusters ?? []) this.#follow(instance, source, cluster);
    if (culling.leftOutCount === 0) return;
    const message =
      `${culling.leftOutCount} of the scene's ${instances.count} instances are drawn but not traced: they are over the ` +
      `instanceBudget of ${instanceBudget}, and only groups of ${MIN_CLUSTERED_COPIES} or more rigid copies become impostors`;
    warnings.report('limit', new Error(message), 'instance budget');
  }

  #split(instance: Instance, instanceBudget: number): void {
    const { instances, scheduler } = this.#stores;
    const smallest = Math.max(MIN_CLUSTERED_COPIES, instances.count / MAX_CLUSTERS);
    const size = Math.min(MAX_CLUSTER_COPIES, Math.max(smallest, instanceBudget / CLUSTERS_IN_BUDGET));
    const steps = splitIntoClusters(instance, this.#matrices, size);
    const splitting = scheduler.start(
      'update',
      (function* () {
        instance.clustering = yield* steps;
        instances.culling.judgeAtOnce();
      })(),
    );
    const { description, slots } = instance;
    this.#sources.set(instance, { description, count: slots.length, splitting, impostors: new Map() });
  }

  #follow(instance: Instance, source: Source, cluster: Cluster): void {
    const { impostors } = source;
    let impostor = impostors.get(cluster);
    if (cluster.isShown !== false || !cluster.isInReach) {
      if (impostor) this.#free(impostor);
      impostors.delete(cluster);
    } else if (!impostor || (cluster.isStale && !impostor.task && !impostor.building)) {
      impostors.set(cluster, (impostor ??= {}));
      impostor.task = this.#stores.scheduler.start('update', this.#bake(instance, source, cluster, impostor));
    }
  }

  *#bake(instance: Instance, source: Source, cluster: Cluster, impostor: Impostor): Steps {
    const { materials, castsShadows } = source.description;
    const wasEdited = cluster.isStale;
    cluster.isStale = false;
    const { geometries, instances } = this.#stores;
    const parts = yield* readCluster(instance, cluster, this.#matrices);
    const { box, block } = yield* voxelizeImpostor(parts, true);
    const radius = sphereAround(box).radius;
    source.hasDispersed ||= wasEdited && radius > MAX_SPREAD * (cluster.sphere[3] + cluster.copyRadius);
    const world_from_cluster = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, ...cluster.sphere.subarray(0, 3), 1];
    const place = (error: Error | undefined): void => {
      const geometry = impostor.building!;
      if (error) return this.#giveUp(impostor, error);
      impostor.building = undefined;
      this.#free(impostor);
      impostor.placed = instances.add(
        { geometry, materials, castsShadows, isClusterImpostor: true },
        world_from_cluster,
      );
    };
    impostor.task = undefined;
    try {
      impostor.building = geometries.add({ ...proceduralSource('impostor', 0, box, parts.length), block }, place);
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
      this.#giveUp(impostor, error);
    }
  }

  #giveUp(impostor: Impostor, cause: Error): void {
    this.#free(impostor);
    const error = new RangeError(`Some instances over the instanceBudget are not traced: ${cause.message}`, { cause });
    this.#stores.warnings.report('limit', error, 'cluster impostors');
  }

  #free(impostor: Impostor): void {
    const { geometries, instances } = this.#stores;
    const { task, building, placed } = impostor;
    task?.cancel();
    if (building) geometries.remove(building);
    if (placed) {
      instances.remove(placed);
      geometries.remove(placed.description.geometry);
    }
    impostor.task = impostor.building = impostor.placed = undefined;
  }
}
