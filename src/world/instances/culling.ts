import type { Accelerator } from '../../bvh/accelerator.js';
import { MATRIX } from '../../bvh/tlas/instances.js';
import { storeSphere, type Batch } from './batch.js';
import type { Vector } from '../description.js';

export interface CullingSettings {
  instanceBudget: number;
  traceRadius: number;
}

/** Instances looked at in a frame: 120,000 take half a second. */
const VISITS_PER_FRAME = 4096;
/** This share of the budget goes to the nearest instances, however small, so that nothing near gets a hole. */
const NEAR_SHARE = 0.5;
/** Pieces that lie side by side count as this many times their size: a gap among them would let light through. */
const PACKED_FACTOR = 32;
/** Scattered instances start to thin at this many times the angle at which others go. */
const THINNING_ANGLES = 4;
/** More copies than this thin faster, by the fourth root of their number. */
const PLENTY = 256;
/** What is traced counts as this much larger and nearer, so that it does not come and go at the border. */
const HYSTERESIS = 1.1;
/** So far over the budget, the world is sorted at once and not over some frames. */
const OVERFLOW = 1.25;

/** A float's exponent and first four bits: sixteen classes for each doubling. */
const CLASSES = 4096;
const asFloat = new Float32Array(1);
const asBits = new Uint32Array(asFloat.buffer);
const sphere = new Float64Array(4);

function classOf(value: number): number {
  asFloat[0] = value;
  return (asBits[0] >>> 19) & (CLASSES - 1);
}

/** From 0 to 1, and the same whenever an instance stands in the same place. */
function drawFor(m: Float64Array, at: number): number {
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
 * of them in each frame, and what one round counts sets the limits for the next.
 */
export class Culling {
  culledCount = 0;
  readonly #accelerator: Accelerator;
  readonly #batches: ReadonlyMap<unknown, Batch>;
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

  constructor(accelerator: Accelerator, batches: ReadonlyMap<unknown, Batch>) {
    this.#accelerator = accelerator;
    this.#batches = batches;
  }

  look(eye: Vector, { instanceBudget, traceRadius }: CullingSettings): void {
    const old = this.#settings;
    const isSame = instanceBudget === old.instanceBudget && traceRadius === old.traceRadius;
    if (!isSame || eye.some((value, axis) => value !== this.#eye[axis])) this.#quietRounds = 0;
    if (!isSame) this.#settings = { instanceBudget, traceRadius };
    this.#eye = eye;
  }

  /** Whether a new instance is to be traced. */
  admits(batch: Batch, world_from_object: Float64Array): boolean {
    this.#quietRounds = 0;
    const isOpen = this.#largeClasses === CLASSES && this.#settings.traceRadius === Infinity;
    return isOpen || this.#judge(batch, world_from_object, 0, 1, 0);
  }

  /** Of an instance that is removed, or about to be noted again in a new place. */
  forget(slot: number): void {
    this.#quietRounds = 0;
    if (this.#accelerator.isInstanceShown(slot)) return;
    this.culledCount--;
  }

  /** Does a frame's share, of `total` instances. True if any came or went. */
  advance(total: number): boolean {
    const { instanceBudget, traceRadius } = this.#settings;
    this.#verdictsChanged = false;
    if (total <= instanceBudget) {
      this.#largeClasses = CLASSES;
      if (this.culledCount === 0 && traceRadius === Infinity) return false;
    }
    if (total - this.culledCount > OVERFLOW * instanceBudget) {
      // One round finds what is near, the next what is large, and the last applies both.
      this.#largeClasses = CLASSES;
      this.#round = undefined;
      for (let round = 0; round < 3; round++) Array.from(this.#visitAll());
    } else if (this.#quietRounds < 3 && (this.#round ??= this.#visitAll()).next().done) {
      this.#round = undefined;
    }
    return this.#verdictsChanged;
  }

  *#visitAll(): Generator<void, void> {
    this.#distances.fill(0);
    this.#smallness.fill(0);
    let left = VISITS_PER_FRAME;
    let total = 0;
    for (const batch of this.#batches.values()) {
      for (let first = 0; first < batch.slots.length;) {
        const end = Math.min(batch.slots.length, first + left);
        this.#visit(batch, first, end);
        left -= end - first;
        total += end - first;
        first = end;
        if (left > 0) continue;
        left = VISITS_PER_FRAME;
        yield;
      }
    }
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

  #visit(batch: Batch, first: number, end: number): void {
    const accelerator = this.#accelerator;
    const { matrices } = accelerator;
    for (let copy = first; copy < end; copy++) {
      const slot = batch.slots[copy];
      const wasShown = accelerator.isInstanceShown(slot);
      if (this.#judge(batch, matrices, slot * MATRIX, wasShown ? HYSTERESIS : 1, 1) === wasShown) continue;
      this.forget(slot);
      accelerator.showInstance(slot, !wasShown);
      if (wasShown) this.culledCount++;
      this.#verdictsChanged = true;
    }
  }

  /** Whether an instance is within the limits. It adds `tally` to the round's counts. */
  #judge(batch: Batch, m: Float64Array, at: number, favour: number, tally: number): boolean {
    storeSphere(batch.geometry!, m, at, sphere);
    const x = sphere[0] - this.#eye[0];
    const y = sphere[1] - this.#eye[1];
    const z = sphere[2] - this.#eye[2];
    const distance = Math.sqrt(x * x + y * y + z * z) / favour;
    if (distance - sphere[3] > this.#settings.traceRadius) return false;
    let size = sphere[3];
    if (batch.description.scattered) {
      // The share that is left then falls with the square of the angle, as the share of the view that each fills does.
      const crowd = Math.sqrt(Math.max(1, batch.slots.length / PLENTY));
      size /= THINNING_ANGLES * Math.sqrt(crowd * drawFor(m, at));
    } else {
      const distanceClass = classOf(distance);
      this.#distances[distanceClass] += tally;
      if (distanceClass < this.#nearClasses) return true;
      if (batch.isPacked) size *= PACKED_FACTOR;
    }
    const smallness = classOf(distance / size);
    this.#smallness[smallness] += tally;
    return smallness < this.#largeClasses;
  }
}
