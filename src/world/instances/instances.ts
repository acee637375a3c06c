import type { Accelerator, InstanceData } from '../../bvh/accelerator.js';
import { MATRIX } from '../../bvh/tlas/instances.js';
import { SURFACE_CHARACTER } from '../../shading/surface.gen.js';
import { RATE, REGION, RegionUnion, type DirtyRegions, type Sphere } from '../dirty-regions.js';
import { packColor, packTint } from '../geometry.js';
import type { Emitters } from '../lights/emitters.js';
import type { MaterialTable } from '../materials/material-table.js';
import type { TriangleOpacities } from '../materials/opacities.js';
import { MASK_SEEN, MASK_SHADOWS } from '../world.gen.js';
import { Culling } from './culling.js';
import { copyCount, Instance, storeCopyMatrix, storeSphere } from './instance.js';
import type { Copies, CopyRange, InstanceDescription } from './instance.js';
import { Moves, RESHAPING_RATE } from './moves.js';

/** The stores that must hear of each change to an instance. */
export interface InstanceStores {
  accelerator: Accelerator;
  materials: MaterialTable;
  opacities: TriangleOpacities;
  emitters: Emitters;
  dirtyRegions: DirtyRegions;
}

/** More copies than this that come or go together make one dirty region. */
const MAX_SEPARATE_COPIES = 16;
/** Bounding spheres must cover this many times the side of their box for their copies to count as one surface. */
const PACKED_COVERAGE = 1;
/** All that a batch of moves reads should fit in the processor's nearest cache. */
const MOVES_PER_BATCH = 32;
const UNTINTED = packColor(1, 1, 1, 1);

const matrix = new Float64Array(MATRIX);
const region = new Float64Array(REGION);
const data = { mask: 0, testedParts: 0, payload: new Uint32Array(4) } satisfies InstanceData;

/** The world's instances. An update works only on those that were edited. */
export class Instances {
  readonly culling: Culling;
  /** The number of the host's copies, culled or not. */
  count = 0;
  readonly #stores: InstanceStores;
  readonly #all = new Set<Instance>();
  readonly #moves: Moves;
  #queue: Instance[] = [];
  /** The batch of `setTransform` calls that have yet to be applied. */
  readonly #moved: (Instance | undefined)[] = [];
  readonly #transforms: ArrayLike<number>[] = [];
  #movedCount = 0;

  constructor(stores: InstanceStores) {
    this.#stores = stores;
    this.culling = new Culling(stores.accelerator, this.#all);
    this.#moves = new Moves(stores, this.culling);
  }

  get all(): Iterable<Instance> {
    return this.#all;
  }

  /** Whether the next update has more to do than to move single copies. */
  get hasQueue(): boolean {
    return this.#queue.length > 0;
  }

  add(description: InstanceDescription, world_from_object: ArrayLike<number>): Instance {
    const instance = new Instance(description, world_from_object);
    this.#all.add(instance);
    this.#enqueue(instance);
    return instance;
  }

  set(instance: Instance, description: InstanceDescription): void {
    instance.description = description;
    instance.isRedescribed = instance.isEdited = true;
    this.rewrite(instance);
  }

  setTransform(instance: Instance, world_from_object: ArrayLike<number>): void {
    this.#moved[this.#movedCount] = instance;
    this.#transforms[this.#movedCount] = world_from_object;
    if (++this.#movedCount === MOVES_PER_BATCH) this.#applyTransforms();
  }

  /** `edited` lists the only copies that differ from the last call's, where the host knows that. */
  setCopies(instance: Instance, copies: Copies, edited?: readonly CopyRange[]): void {
    instance.copies = copies;
    instance.isEdited = true;
    if (!edited) instance.staleCopies = 'all';
    else if (instance.staleCopies !== 'all') instance.staleCopies = instance.staleCopies.concat(edited);
    this.#enqueue(instance);
  }

  remove(instance: Instance): void {
    instance.isRemoved = true;
    this.#enqueue(instance);
  }

  /** Has all of an instance's slots written again, as they must be when its BLAS or its tested parts change. */
  rewrite(instance: Instance): void {
    instance.staleCopies = 'all';
    this.#enqueue(instance);
  }

  /** Marks where the copies of an instance are as dirty: all of each, or a `part` of it in its own space. */
  markDirty(instance: Instance, rate: number, part?: Sphere): void {
    this.#markCopies(instance, 0, rate, part);
  }

  /** The first half of an update: takes out what is gone, and gives the rest their lists of materials. */
  resolve(): void {
    this.#applyTransforms();
    for (const instance of this.#queue) {
      this.#shorten(instance, instance.isRemoved ? 0 : copyCount(instance));
      if (instance.isRemoved) this.#all.delete(instance);
      if (instance.isRemoved || instance.isRedescribed) this.#link(instance);
    }
  }

  /** The second half, once the materials are up to date: writes what is new or edited into the accelerator. */
  place(isLoading: boolean): void {
    const queue = this.#queue;
    this.#queue = [];
    for (const instance of queue) {
      instance.isQueued = false;
      if (!instance.isRemoved) this.#place(instance, isLoading);
    }
  }

  #applyTransforms(): void {
    const moved = this.#moved as Instance[];
    const count = this.#movedCount;
    this.#movedCount = 0;
    // The instances lie all over memory. In a short loop of their own, the waits for them overlap.
    for (let i = 0; i < count; i++) {
      const instance = moved[i];
      instance.world_from_object = this.#transforms[i];
      if (!instance.copies && !instance.isQueued) continue;
      instance.isEdited = true;
      this.rewrite(instance);
    }
    // Most edits are the move of a single copy, which needs no other step of an update.
    for (let i = 0; i < count; i++) if (!moved[i].isQueued) this.#moves.move(moved[i], 0, moved[i].firstSlot, false);
    this.#moved.fill(undefined, 0, count);
  }

  #enqueue(instance: Instance): void {
    if (!instance.isQueued) this.#queue.push(instance);
    instance.isQueued = true;
  }

  /** Lists an instance under the geometry and the materials of its description, or under none once it is removed. */
  #link(instance: Instance): void {
    const { materials: table, opacities, emitters } = this.#stores;
    const { description, isRemoved, geometry: oldGeometry, materials: oldList } = instance;
    const geometry = isRemoved ? undefined : description.geometry;
    const list = isRemoved ? undefined : table.listOf(description.materials);
    instance.isRedescribed = false;
    if (geometry === oldGeometry && list === oldList) return;
    if (oldGeometry && oldList) {
      if (geometry !== oldGeometry) this.markDirty(instance, RESHAPING_RATE);
      oldGeometry.instances.delete(instance);
      oldList.instances.delete(instance);
      opacities.countUse(oldGeometry, oldList, -1);
      emitters.followUsers(oldList);
      table.releaseIfUnused(oldList);
    }
    instance.geometry = geometry;
    instance.materials = list;
    if (!geometry || !list) return;
    geometry.instances.add(instance);
    list.instances.add(instance);
    opacities.countUse(geometry, list, 1);
    emitters.followUsers(list);
  }

  #place(instance: Instance, isLoading: boolean): void {
    const { description, slots, staleCopies } = instance;
    const { geometry } = description;
    const list = instance.materials!;
    data.mask = MASK_SEEN | list.glassMask | (description.castsShadows ? MASK_SHADOWS : 0);
    data.testedParts = list.testedParts;
    data.payload[0] = list.firstRecord;
    data.payload[1] = geometry.firstAttribute;
    data.payload[3] = (geometry.secondOffset << 8) | (geometry.isDeformable ? SURFACE_CHARACTER : 0);

    for (const { start, count } of staleCopies === 'all' ? [{ start: 0, count: slots.length }] : staleCopies) {
      for (let copy = start; copy < Math.min(slots.length, start + count); copy++) {
        data.payload[2] = this.#tintOf(instance, copy);
        const hasOtherData = this.#stores.accelerator.setInstanceData(slots[copy], geometry.mesh, data);
        this.#moves.move(instance, copy, slots[copy], hasOtherData && instance.isEdited);
      }
    }
    if (copyCount(instance) > slots.length) this.#lengthen(instance, !isLoading && !description.streamed);
    instance.staleCopies = [];
    instance.isEdited = false;
  }

  #tintOf({ copies }: Instance, copy: number): number {
    return copies?.tints ? packTint(copies.tints, copy) : UNTINTED;
  }

  #lengthen(instance: Instance, isUrgent: boolean): void {
    const { accelerator } = this.#stores;
    const { slots } = instance;
    const { geometry } = instance.description;
    const [first, count] = [slots.length, copyCount(instance)];
    if (count > MAX_SEPARATE_COPIES && count > 2 * first) {
      const union = new RegionUnion();
      region[RATE] = 1;
      for (let copy = 0; copy < count; copy++) {
        storeCopyMatrix(instance, copy, matrix);
        storeSphere(geometry, matrix, 0, region);
        union.add(region, 0);
      }
      instance.isPacked = union.coverage >= PACKED_COVERAGE;
    }
    const mayMove = !instance.copies && !instance.description.streamed;
    for (let copy = first; copy < count; copy++) {
      data.payload[2] = this.#tintOf(instance, copy);
      storeCopyMatrix(instance, copy, matrix);
      const isShown = this.culling.admit(instance, matrix);
      const slot = accelerator.addInstance(geometry.mesh, matrix, data, { isShown, mayMove });
      // The TLAS takes in static instances a share at a time, and moving ones at once.
      if (isUrgent) accelerator.moveInstance(slot, matrix);
      slots.push(slot);
    }
    instance.firstSlot = slots[0];
    this.#markCopies(instance, first, 1);
    this.#recount(instance, count - first);
  }

  #shorten(instance: Instance, count: number): void {
    const { slots } = instance;
    if (slots.length <= count) return;
    this.#markCopies(instance, count, 1);
    this.#recount(instance, count - slots.length);
    for (const slot of slots.splice(count)) {
      this.culling.forget(slot);
      this.#stores.accelerator.removeInstance(slot);
    }
  }

  #recount({ materials, description }: Instance, change: number): void {
    if (!description.isClusterImpostor) this.count += change;
    this.#stores.emitters.followUsers(materials!);
    this.#stores.opacities.followUsers(materials!);
  }

  /** Marks the copies from `first` on as dirty. */
  #markCopies({ slots, geometry }: Instance, first: number, rate: number, part: Sphere = geometry!): void {
    const { accelerator, dirtyRegions } = this.#stores;
    const union = slots.length - first > MAX_SEPARATE_COPIES ? new RegionUnion() : undefined;
    region[RATE] = rate;
    for (let copy = first; copy < slots.length; copy++) {
      storeSphere(part, accelerator.matrices, slots[copy] * MATRIX, region);
      if (union) union.add(region, 0);
      else dirtyRegions.add(region);
    }
    const whole = union?.region;
    if (whole) dirtyRegions.add(Float64Array.of(...whole.center, whole.radius, whole.rate));
  }
}
