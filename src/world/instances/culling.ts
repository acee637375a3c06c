import type { Accelerator } from '../../bvh/accelerator.js';
import { MATRIX } from '../../bvh/tlas/instances.js';
import { canCluster, type Cluster } from './clusters.js';
import { storeSphere, type Instance } from './instance.js';
import type { Vector } from '../description.js';

export interface CullingSettings {
  instanceBudget: number;
  traceRadius: number;
}

type Verdict = 'shown' | 'over budget' | 'out of reach';

/** This many copies are judged in a frame, so 120,000 take half a second. */
const VISITS_PER_FRAME = 4096;
/** This share of the budget goes to the nearest instances, however small, so that nothing near gets a hole. */
const NEAR_SHARE = 0.5;
/** Copies that can have no impostor are all traced while they take no more than this share of the budget. */
const SPARED_SHARE = 0.125;
/** Pieces that lie side by side count as this many times their size: a gap among them would let light through. */
const PACKED_FACTOR = 32;
/** Scattered instances start to thin at this many times the angle at which others go. */
const THINNING_ANGLES = 4;
/** More copies than this thin faster, by the fourth root of their number. */
const PLENTY = 256;
/** What is traced counts as this much larger and nearer, so that it does not come and go at the border. */
const HYSTERESIS = 1.1;
/** With this many times the budget, all copies are judged at once and not over some frames. */
const OVERFLOW = 1.25;
const MAX_URGENT_ROUNDS = 8;

/** A float's exponent and first four bits: sixteen classes for each doubling. */
const CLASSES = 4096;
const asFloat = new Float32Array(1);
const asBits = new Uint32Array(asFloat.buffer);
const sphere = new Float64Array(4);

function classOf(value: number): number {
  asFloat[0] = value;
  return (asBits[0] >>> 19) & (CLASSES - 1);
}

/** A random number from 0 to 1, which is the same whenever an instance stands in the same place. */
function randomAt(m: Float64Array, at: number): number {
  let hash = 0;
  for (let axis = 0; axis < 3; axis++) {
    asFloat[0] = m[at + 9 + axis];
    hash = Math.imul(hash ^ asBits[0] ^ (asBits[0] >>> 15), 0x9e3779b1);
    hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  }
  return ((hash >>> 8) + 1) / 2 ** 24;
}

/** How many classes, from the first, hold no more than `room` together. */
function classesWithin(counts: Int32Array, room: number): number {
  let total = 0;
  for (let i = 0; i < CLASSES; i++) {
    if (total + counts[i] > room) return i;
    total += counts[i];
  }
  return CLASSES;
}

/**
 * Keeps the traced instances within the budget: first the nearest, then those that look largest. It visits a share
 * of them in each frame, and what one round counts sets the limits for the next. Copies that have been clustered come
 * and go a cluster at a time.
 */
export class Culling {
  culledCount = 0;
  /** The copies that the last round found over the budget, and for which there can be no impostor. */
  leftOutCount = 0;
  readonly #accelerator: Accelerator;
  readonly #instances: ReadonlySet<Instance>;
  /** Instances by class of distance, and those that are not near by class of distance over size. */
  readonly #distances = new Int32Array(CLASSES);
  readonly #smallness = new Int32Array(CLASSES);
  #nearClasses = 0;
  #largeClasses = CLASSES;
  #eye: Vector = [0, 0, 0];
  #settings: CullingSettings = { instanceBudget: Infinity, traceRadius: Infinity };
  #round: Generator<void, void> | undefined;
  /** Rounds since the camera, the settings, the instances or a verdict last changed. */
  #quietRounds = 0;
  #verdictsChanged = false;
  #isUrgent = false;
  /** Whether the round in progress leaves every copy as it is. */
  #onlyCounts = false;
  #leftOutSoFar = 0;
  /** The copies that can have no impostor, as the last round counted them. */
  #loneCount = 0;
  /** Instances that have copies over the budget, and that could be clustered. */
  readonly #unclustered = new Set<Instance>();

  constructor(accelerator: Accelerator, instances: ReadonlySet<Instance>) {
    this.#accelerator = accelerator;
    this.#instances = instances;
  }

  look(eye: Vector, { instanceBudget, traceRadius }: CullingSettings): void {
    const old = this.#settings;
    const isSame = instanceBudget === old.instanceBudget && traceRadius === old.traceRadius;
    if (!isSame || eye.some((value, axis) => value !== this.#eye[axis])) this.#quietRounds = 0;
    if (!isSame) this.#settings = { instanceBudget, traceRadius };
    this.#eye = eye;
  }

  /** Counts a new copy, and returns whether it is to be traced. */
  admit(instance: Instance, world_from_object: Float64Array): boolean {
    this.wake();
    const isOpen = this.#largeClasses === CLASSES && this.#settings.traceRadius === Infinity;
    const isExempt = isOpen || instance.description.isClusterImpostor === true;
    const isShown = isExempt || this.#judgeCopy(instance, world_from_object, 0, 1, 0) === 'shown';
    if (!isShown) this.culledCount++;
    return isShown;
  }

  /** Takes a copy that is about to be removed, shown or hidden out of the count. */
  forget(slot: number): void {
    this.wake();
    if (!this.#accelerator.isInstanceShown(slot)) this.culledCount--;
  }

  /** Has the copies judged again, though the camera stands still. */
  wake(): void {
    this.#quietRounds = 0;
  }

  /** Has all copies judged in the next frame, and not over some. */
  judgeAtOnce(): void {
    this.#isUrgent = true;
  }

  /** The instances that have had copies over the budget since the last call, and that could be clustered. */
  takeUnclustered(): Instance[] {
    const taken = [...this.#unclustered];
    this.#unclustered.clear();
    return taken;
  }

  /** Judges a frame's share of the `total` copies, and returns whether any came or went. */
  advance(total: number): boolean {
    const { instanceBudget, traceRadius } = this.#settings;
    this.#verdictsChanged = false;
    if (total <= instanceBudget) {
      this.#largeClasses = CLASSES;
      this.leftOutCount = 0;
      if (this.culledCount === 0 && traceRadius === Infinity) return false;
    }
    const isUrgent = this.#isUrgent;
    if (isUrgent || total - this.culledCount > OVERFLOW * instanceBudget) {
      this.#isUrgent = false;
      // One round finds what is near, the next what is large, and the last applies both.
      this.#largeClasses = CLASSES;
      this.#round = undefined;
      for (let round = 0; round < 3; round++) {
        this.#onlyCounts = round < 2;
        Array.from(this.#visitAll());
      }
      // What is now traced is favoured, which moves the limits a little. Clusters are quick to judge again.
      for (let round = 0; isUrgent && round < MAX_URGENT_ROUNDS && this.#quietRounds < 3; round++)
        Array.from(this.#visitAll());
    } else if (this.#quietRounds < 3 && (this.#round ??= this.#visitAll()).next().done) {
      this.#round = undefined;
    }
    return this.#verdictsChanged;
  }

  *#visitAll(): Generator<void, void> {
    this.#distances.fill(0);
    this.#smallness.fill(0);
    let left = VISITS_PER_FRAME;
    let [total, loneCount] = [0, 0];
    this.#leftOutSoFar = 0;
    for (const instance of this.#instances) {
      if (instance.description.isClusterImpostor) continue;
      total += instance.slots.length;
      if (!canCluster(instance)) loneCount += instance.slots.length;
      const { clustering } = instance;
      const count = (): number => (clustering ? clustering.clusters : instance.slots).length;
      for (let next = 0; next < count() && instance.clustering === clustering;) {
        if (clustering) {
          left -= this.#visitCluster(instance, clustering.clusters[next++]);
        } else {
          const end = Math.min(count(), next + left);
          this.#visitCopies(instance, next, end);
          left -= end - next;
          next = end;
        }
        if (left > 0) continue;
        left = VISITS_PER_FRAME;
        yield;
      }
    }
    this.leftOutCount = this.#leftOutSoFar;
    this.#loneCount = loneCount;
    const { instanceBudget } = this.#settings;
    const nearTotal = this.#distances.subarray(0, this.#nearClasses).reduce((sum, count) => sum + count, 0);
    const room = instanceBudget - Math.min(nearTotal, NEAR_SHARE * instanceBudget);
    const isFirst = this.#nearClasses === 0;
    this.#nearClasses = classesWithin(this.#distances, NEAR_SHARE * instanceBudget);
    // Until it is known what is near, the count of the rest means nothing.
    const isOpen = total <= instanceBudget || (isFirst && this.#nearClasses > 0);
    this.#largeClasses = isOpen ? CLASSES : classesWithin(this.#smallness, room);
    this.#quietRounds++;
  }

  #visitCopies(instance: Instance, first: number, end: number): void {
    const accelerator = this.#accelerator;
    const { matrices } = accelerator;
    const isSpared = !canCluster(instance) && this.#loneCount <= SPARED_SHARE * this.#settings.instanceBudget;
    let overCount = 0;
    for (let copy = first; copy < end; copy++) {
      const slot = instance.slots[copy];
      const verdict = this.#judgeCopy(
        instance,
        matrices,
        slot * MATRIX,
        accelerator.isInstanceShown(slot) ? HYSTERESIS : 1,
        1,
      );
      if (verdict === 'over budget' && !isSpared) overCount++;
      this.#show(slot, verdict === 'shown' || (verdict === 'over budget' && isSpared));
    }
    if (overCount > 0 && canCluster(instance)) this.#unclustered.add(instance);
    else this.#leftOutSoFar += overCount;
  }

  /** Returns how many visits to a copy it cost. */
  #visitCluster(instance: Instance, cluster: Cluster): number {
    const { copies, copyRadius, isShown: wasShown } = cluster;
    const gap = Math.max(0, this.#distanceTo(cluster.sphere) - cluster.sphere[3]);
    const distance = (gap + copyRadius) / (wasShown ? HYSTERESIS : 1);
    const isInReach = distance - 2 * copyRadius <= this.#settings.traceRadius;
    // An impostor is better than thinning, so scattered copies count as any others do.
    const isShown = isInReach && this.#isWithinBudget(distance, copyRadius, copies.length);
    if (this.#onlyCounts) return 1;
    const isApplied = wasShown === isShown;
    cluster.isShown = isShown;
    cluster.isInReach = isInReach;
    if (isApplied) return 1;
    for (const copy of copies) this.#show(instance.slots[copy], isShown);
    return copies.length;
  }

  #show(slot: number, isShown: boolean): void {
    if (this.#onlyCounts || this.#accelerator.isInstanceShown(slot) === isShown) return;
    this.forget(slot);
    this.#accelerator.showInstance(slot, isShown);
    if (!isShown) this.culledCount++;
    this.#verdictsChanged = true;
  }

  #distanceTo(center: Float64Array): number {
    const x = center[0] - this.#eye[0];
    const y = center[1] - this.#eye[1];
    const z = center[2] - this.#eye[2];
    return Math.sqrt(x * x + y * y + z * z);
  }

  /** It adds `tally` to the round's counts. */
  #judgeCopy(instance: Instance, m: Float64Array, at: number, favour: number, tally: number): Verdict {
    storeSphere(instance.geometry!, m, at, sphere);
    const distance = this.#distanceTo(sphere) / favour;
    if (distance - sphere[3] > this.#settings.traceRadius) return 'out of reach';
    let fits: boolean;
    if (instance.description.scattered) {
      // The share that is left then falls with the square of the angle, as the share of the view that each fills does.
      const crowd = Math.sqrt(Math.max(1, instance.slots.length / PLENTY));
      fits = this.#looksLarge(distance, sphere[3] / (THINNING_ANGLES * Math.sqrt(crowd * randomAt(m, at))), tally);
    } else {
      fits = this.#isWithinBudget(distance, sphere[3] * (instance.isPacked ? PACKED_FACTOR : 1), tally);
    }
    return fits ? 'shown' : 'over budget';
  }

  #isWithinBudget(distance: number, size: number, tally: number): boolean {
    const distanceClass = classOf(distance);
    this.#distances[distanceClass] += tally;
    return distanceClass < this.#nearClasses || this.#looksLarge(distance, size, tally);
  }

  #looksLarge(distance: number, size: number, tally: number): boolean {
    const smallness = classOf(distance / size);
    this.#smallness[smallness] += tally;
    return smallness < this.#largeClasses;
  }
}
