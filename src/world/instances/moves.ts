import { MATRIX } from '../../bvh/tlas/instances.js';
import { isSame } from '../../util/maps.js';
import { RATE, REGION } from '../dirty-regions.js';
import { markStale } from './clusters.js';
import type { Culling } from './culling.js';
import { storeCopyMatrix, storeSphere, type Instance } from './instance.js';
import type { InstanceStores } from './instances.js';

/** A mesh that changes without moving is being reshaped or tinted, most often a little in every frame. */
export const RESHAPING_RATE = 0.03;
/** All that the moves of a batch read should fit in the processor's nearest cache. */
const BATCH = 32;

const matrix = new Float64Array(MATRIX);
const region = new Float64Array(REGION);

const squaredLength = (x: number, y: number, z: number): number => x * x + y * y + z * z;
/** It has no branch: which axis of a rotation is the longest is a matter of rounding, and cannot be predicted. */
const larger = (a: number, b: number): number => (a + b + Math.abs(a - b)) / 2;

/** Whether `matrix` differs from the transform that starts at `at`. NaN counts as equal to itself. */
function differs(matrices: Float64Array, at: number): boolean {
  for (let i = MATRIX - 1; i >= 0; i--) if (!isSame(matrix[i], matrices[at + i])) return true;
  return false;
}

/** Gives copies their new transforms, and marks what that changes. */
export class Moves {
  readonly #stores: InstanceStores;
  readonly #culling: Culling;
  /** The batch: for each move its instance, its copy, and whether the copy has other materials or tints too. */
  readonly #instances: (Instance | undefined)[] = [];
  readonly #copies = new Int32Array(BATCH);
  readonly #looksDifferent = new Uint8Array(BATCH);
  #count = 0;
  /** What `flush` gathers for each move: its slot, and the sphere of its geometry. */
  readonly #slots = new Int32Array(BATCH);
  readonly #spheres = new Float64Array(4 * BATCH);

  constructor(stores: InstanceStores, culling: Culling) {
    this.#stores = stores;
    this.#culling = culling;
  }

  /** Has a copy's transform read again, by the next `flush` at the latest. */
  add(instance: Instance, copy: number, looksDifferent: boolean): void {
    const at = this.#count++;
    this.#instances[at] = instance;
    this.#copies[at] = copy;
    this.#looksDifferent[at] = looksDifferent ? 1 : 0;
    if (at === BATCH - 1) this.flush();
  }

  /** Makes the moves that were added. It must be called before their instances lose a slot or their geometry. */
  flush(): void {
    const instances = this.#instances as Instance[];
    const spheres = this.#spheres;
    const count = this.#count;
    this.#count = 0;
    // These objects lie all over memory. In a short loop of their own, the waits for them overlap.
    for (let i = 0; i < count; i++) {
      const { center, radius } = instances[i].geometry!;
      this.#slots[i] = instances[i].slots[this.#copies[i]];
      for (let axis = 0; axis < 3; axis++) spheres[4 * i + axis] = center[axis];
      spheres[4 * i + 3] = radius;
    }
    for (let i = 0; i < count; i++) this.#move(instances[i], i);
    this.#instances.fill(undefined, 0, count);
  }

  #move(instance: Instance, index: number): void {
    const { accelerator, emitters } = this.#stores;
    const copy = this.#copies[index];
    const slot = this.#slots[index];
    storeCopyMatrix(instance, copy, matrix);
    // A host knows only that some of its copies have moved.
    const hasMoved = differs(accelerator.matrices, slot * MATRIX);
    if (!hasMoved && this.#looksDifferent[index] === 0) return;
    if (accelerator.isInstanceShown(slot)) this.#markMove(instance, slot * MATRIX, 4 * index);
    else this.#culling.wake();
    if (instance.clustering) markStale(instance.clustering, copy);
    if (hasMoved) accelerator.moveInstance(slot, matrix);
    emitters.followCopy(instance, copy);
  }

  /** Marks one sphere round where a copy was and where `matrix` puts it, or one for each if they do not touch. */
  #markMove(instance: Instance, at: number, sphereAt: number): void {
    const { accelerator, dirtyRegions } = this.#stores;
    const old = accelerator.matrices;
    const spheres = this.#spheres;
    // The centre of its sphere, and the step that this has made.
    let x = matrix[9];
    let y = matrix[10];
    let z = matrix[11];
    let stepX = x - old[at + 9];
    let stepY = y - old[at + 10];
    let stepZ = z - old[at + 11];
    // For a small turn, this is the square of its angle.
    let squaredTurn = 0;
    let squaredScale = 0;
    for (let axis = 0; axis < 3; axis++) {
      const along = spheres[sphereAt + axis];
      const i = 3 * axis;
      const nowX = matrix[i];
      const nowY = matrix[i + 1];
      const nowZ = matrix[i + 2];
      const wasX = old[at + i];
      const wasY = old[at + i + 1];
      const wasZ = old[at + i + 2];
      x += along * nowX;
      y += along * nowY;
      z += along * nowZ;
      stepX += along * (nowX - wasX);
      stepY += along * (nowY - wasY);
      stepZ += along * (nowZ - wasZ);
      squaredTurn += squaredLength(nowX - wasX, nowY - wasY, nowZ - wasZ) / 2;
      squaredScale = larger(squaredScale, larger(squaredLength(nowX, nowY, nowZ), squaredLength(wasX, wasY, wasZ)));
    }
    const ownRadius = spheres[sphereAt + 3];
    const radius = ownRadius * Math.sqrt(squaredScale);
    const step = Math.sqrt(squaredLength(stepX, stepY, stepZ));
    if (step <= 2 * radius) {
      region[0] = x - stepX / 2;
      region[1] = y - stepY / 2;
      region[2] = z - stepZ / 2;
      region[3] = radius + step / 2;
      region[RATE] = Math.min(1, (step + Math.sqrt(squaredTurn) * ownRadius) / radius) || RESHAPING_RATE;
      return dirtyRegions.add(region);
    }
    region[RATE] = 1;
    storeSphere(instance.geometry!, old, at, region);
    dirtyRegions.add(region);
    storeSphere(instance.geometry!, matrix, 0, region);
    dirtyRegions.add(region);
  }
}
