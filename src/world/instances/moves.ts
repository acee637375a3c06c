import { MATRIX } from '../../bvh/tlas/instances.js';
import { keepReads, PREFETCH_COUNT } from '../../util/prefetch.js';
import type { Geometry } from '../geometry.js';
import { markStale } from './clusters.js';
import type { Culling } from './culling.js';
import { storeCopyMatrix, storeSphere, type Instance } from './instance.js';
import type { InstanceStores } from './instances.js';

/** A mesh that changes without moving is being reshaped or tinted, most often a little in every frame. */
export const RESHAPING_RATE = 0.03;

const matrix = new Float64Array(MATRIX);
const sphere = new Float64Array(4);
const oldSphere = new Float64Array(4);

/** Gives copies their new transforms, and marks what that changes. It works in batches, so that it can prefetch. */
export class Moves {
  readonly #stores: InstanceStores;
  readonly #culling: Culling;
  /** The batch: for each move its instance, its copy, its slot, and whether the copy has other materials or tints too. */
  readonly #instances: (Instance | undefined)[] = [];
  #count = 0;
  readonly #copies = new Int32Array(PREFETCH_COUNT);
  readonly #slots = new Int32Array(PREFETCH_COUNT);
  readonly #looksDifferent = new Uint8Array(PREFETCH_COUNT);

  constructor(stores: InstanceStores, culling: Culling) {
    this.#stores = stores;
    this.#culling = culling;
  }

  /** Has a copy's transform read again, by the next `flush` at the latest. */
  add(instance: Instance, copy: number, looksDifferent: boolean): void {
    const at = this.#count++;
    this.#instances[at] = instance;
    this.#copies[at] = copy;
    this.#looksDifferent[at] = Number(looksDifferent);
    if (at === PREFETCH_COUNT - 1) this.flush();
  }

  /** Makes the moves that were added. It must be called before their instances lose a slot or their geometry. */
  flush(): void {
    const instances = this.#instances as Instance[];
    const slots = this.#slots;
    const count = this.#count;
    this.#count = 0;
    let sum = 0;
    for (let i = 0; i < count; i++) {
      const { center, radius } = instances[i].geometry!;
      slots[i] = instances[i].slots[this.#copies[i]];
      sum += center[0] + radius;
    }
    keepReads(sum);
    this.#stores.accelerator.prefetchInstances(slots, count);
    for (let i = 0; i < count; i++) this.#move(instances[i], this.#copies[i], slots[i], this.#looksDifferent[i] === 1);
    this.#instances.fill(undefined, 0, count);
  }

  /** A host knows only that some of its copies have moved, so this finds out whether one did. */
  #move(instance: Instance, copy: number, slot: number, looksDifferent: boolean): void {
    const { accelerator, emitters } = this.#stores;
    const { matrices } = accelerator;
    const at = slot * MATRIX;
    storeCopyMatrix(instance, copy, matrix);
    let turn = 0;
    let hasMoved = false;
    for (let i = 0; i < MATRIX; i++) {
      const now = matrix[i];
      const was = matrices[at + i];
      if (now === was || (now !== now && was !== was)) continue;
      hasMoved = true;
      if (i < 9 && Math.abs(now - was) > turn) turn = Math.abs(now - was);
    }
    if (!hasMoved && !looksDifferent) return;
    if (accelerator.isInstanceShown(slot)) this.#markMove(instance.geometry!, at, turn);
    else this.#culling.wake();
    if (instance.clustering) markStale(instance.clustering, copy);
    if (hasMoved) accelerator.moveInstance(slot, matrix);
    emitters.followCopy(instance, copy);
  }

  /** Marks one sphere round where a copy was and where `matrix` puts it. */
  #markMove(geometry: Geometry, at: number, turn: number): void {
    const { accelerator, dirtyRegions } = this.#stores;
    storeSphere(geometry, accelerator.matrices, at, oldSphere);
    storeSphere(geometry, matrix, 0, sphere);
    const radius = Math.max(sphere[3], oldSphere[3]);
    const x = sphere[0] - oldSphere[0];
    const y = sphere[1] - oldSphere[1];
    const z = sphere[2] - oldSphere[2];
    const step = Math.sqrt(x * x + y * y + z * z);
    if (!(step <= 2 * radius)) {
      dirtyRegions.add(oldSphere, 1);
      return dirtyRegions.add(sphere, 1);
    }
    for (let axis = 0; axis < 3; axis++) sphere[axis] = (sphere[axis] + oldSphere[axis]) / 2;
    sphere[3] = radius + step / 2;
    dirtyRegions.add(sphere, Math.min(1, (step + turn * geometry.radius) / radius) || RESHAPING_RATE);
  }
}
