import { MATRIX } from '../../bvh/tlas/instances.js';
import { isSame } from '../../util/maps.js';
import { RATE, REGION } from '../dirty-regions.js';
import { markStale } from './clusters.js';
import type { Culling } from './culling.js';
import { storeCopyMatrix, storeSphere, type Instance } from './instance.js';
import type { InstanceStores } from './instances.js';

/** A mesh that changes without moving is being reshaped or tinted, most often a little in every frame. */
export const RESHAPING_RATE = 0.03;

const matrix = new Float64Array(MATRIX);
/** The centre and the radius of a geometry, in its own space. */
const own = new Float64Array(4);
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

  constructor(stores: InstanceStores, culling: Culling) {
    this.#stores = stores;
    this.#culling = culling;
  }

  /** Reads a copy's transform again. `looksDifferent` says that it has other materials or tints too. */
  move(instance: Instance, copy: number, slot: number, looksDifferent: boolean): void {
    const { accelerator, emitters } = this.#stores;
    storeCopyMatrix(instance, copy, matrix);
    // A host knows only that some of its copies have moved.
    const hasMoved = differs(accelerator.matrices, slot * MATRIX);
    if (!hasMoved && !looksDifferent) return;
    if (accelerator.isInstanceShown(slot)) this.#markMove(instance, slot);
    else this.#culling.wake();
    if (instance.clustering) markStale(instance.clustering, copy);
    if (hasMoved) accelerator.moveInstance(slot, matrix);
    emitters.followCopy(instance, copy);
  }

  /** Marks one sphere round where a copy was and where `matrix` puts it, or one for each if they do not touch. */
  #markMove(instance: Instance, slot: number): void {
    const { accelerator, dirtyRegions } = this.#stores;
    const old = accelerator.matrices;
    const at = slot * MATRIX;
    // The accelerator's copy of the sphere is much quicker to reach, but it does not follow a pose.
    if (!accelerator.storeRigidSphere(slot, own)) own.set([...instance.geometry!.center, instance.geometry!.radius]);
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
      const along = own[axis];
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
    const radius = own[3] * Math.sqrt(squaredScale);
    const step = Math.sqrt(squaredLength(stepX, stepY, stepZ));
    if (step <= 2 * radius) {
      region[0] = x - stepX / 2;
      region[1] = y - stepY / 2;
      region[2] = z - stepZ / 2;
      region[3] = radius + step / 2;
      region[RATE] = Math.min(1, (step + Math.sqrt(squaredTurn) * own[3]) / radius);
      if (!(region[RATE] > 0)) region[RATE] = RESHAPING_RATE;
      return dirtyRegions.add(region);
    }
    region[RATE] = 1;
    storeSphere(instance.geometry!, old, at, region);
    dirtyRegions.add(region);
    storeSphere(instance.geometry!, matrix, 0, region);
    dirtyRegions.add(region);
  }
}
