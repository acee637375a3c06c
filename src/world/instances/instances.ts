import type { Accelerator, InstanceStyle } from '../../bvh/accelerator.js';
import { MATRIX } from '../../bvh/tlas/instances.js';
import { getOrCreate } from '../../util/maps.js';
import type { MaterialDescription } from '../../materials/description.js';
import { SURFACE_CHARACTER } from '../../shading/surface.gen.js';
import { Batch, copyCount, storeCopyMatrix, storeSphere } from './batch.js';
import { ChangeLog, Lump } from '../changes.js';
import { Culling } from './culling.js';
import type { InstanceDescription } from '../description.js';
import { packColor, type Geometry } from '../geometry.js';
import type { MaterialTable } from '../material-table.js';
import { DEFORMING_MASK_SHIFT, MASK_SEEN, MASK_SHADOWS } from '../world.gen.js';

type Run = InstanceDescription['materials'];

/** The batches that share a run of materials, and what their records hold of it. */
interface RunUsers {
  batches: Set<Batch>;
  firstRecord: number;
  testedParts: number;
  glows: boolean;
}

/** A mesh that changes without moving is being reshaped or tinted, most often a little in every frame. */
const RESHAPING_RATE = 0.03;
/** More copies than this that come or go together are noted as one place. */
const MAX_SEPARATE_COPIES = 16;
/** Bounding spheres must cover this many times the side of their box for their copies to count as one surface. */
const PACKED_COVERAGE = 1;

const matrix = new Float64Array(MATRIX);
const sphere = new Float64Array(4);
const oldSphere = new Float64Array(4);
const style = { mask: 0, testedParts: 0, payload: new Uint32Array(4) } satisfies InstanceStyle;

/** The world's instances. It works only on those that it is told have changed. */
export class Instances {
  readonly culling: Culling;
  readonly log = new ChangeLog();
  /** Of all copies, culled or not. */
  count = 0;
  /** Set when an instance that gives off light comes, changes or goes. */
  emittersChanged = false;
  readonly #accelerator: Accelerator;
  readonly #materials: MaterialTable;
  readonly #batches = new Map<InstanceDescription, Batch>();
  readonly #runs = new Map<Run, RunUsers>();
  readonly #ofFigures = new Map<Geometry, Set<Batch>>();
  readonly #listed = new Set<Batch>();
  #queue: Batch[] = [];
  #lists = 0;

  constructor(accelerator: Accelerator, materials: MaterialTable) {
    this.#accelerator = accelerator;
    this.#materials = materials;
    this.culling = new Culling(accelerator, this.#batches);
  }

  /** The runs of materials that are in use. */
  get runs(): Iterable<Run> {
    return this.#runs.keys();
  }

  usersOf(run: Run): InstanceDescription[] {
    return Array.from(this.#runs.get(run)!.batches, ({ description }) => description);
  }

  /** Those with a material that gives off light. */
  get glowing(): InstanceDescription[] {
    const runs = [...this.#runs.values()].filter(({ glows }) => glows);
    return runs.flatMap(({ batches }) => Array.from(batches, ({ description }) => description));
  }

  get all(): Iterable<InstanceDescription> {
    return this.#batches.keys();
  }

  /** Says that a description is new or has changed. It is read in the next update, or when its geometry is ready. */
  put(description: InstanceDescription): void {
    let batch = this.#batches.get(description);
    if (!batch) this.#batches.set(description, (batch = new Batch(description)));
    batch.isRemoved = false;
    this.#enqueue(batch);
  }

  remove(description: InstanceDescription): void {
    const batch = this.#batches.get(description);
    if (!batch) return;
    batch.isRemoved = true;
    this.#enqueue(batch);
  }

  /** Finds what differs from the last list, for a host that keeps no track. */
  follow(list: readonly InstanceDescription[]): void {
    const now = ++this.#lists;
    for (const description of list) {
      if (this.#batches.get(description)?.version !== description.version) this.put(description);
      const batch = this.#batches.get(description)!;
      batch.listedAt = now;
      this.#listed.add(batch);
    }
    for (const batch of this.#listed) {
      if (batch.listedAt === now) continue;
      this.#listed.delete(batch);
      this.remove(batch.description);
    }
  }

  /** The first half of an update: takes out what is gone. True if some run of materials has no records yet. */
  sort(): boolean {
    let hasNewRun = false;
    for (const batch of this.#queue) {
      const { description } = batch;
      if (batch.isRemoved || !description.geometry.mesh.ready) {
        this.#shorten(batch, 0);
        this.#file(batch, undefined);
        if (batch.isRemoved) this.#batches.delete(description);
      } else if (description.materials !== batch.materials) {
        this.#file(batch, description.materials);
        if (this.#materials.lacks(description)) hasNewRun = true;
        else this.#readRun(description.materials);
      } else if (description.geometry !== batch.geometry) {
        hasNewRun ||= this.#materials.lacks(description);
      }
    }
    return hasNewRun;
  }

  /** After the materials are laid out again. Notes where the `edited` ones are. */
  followMaterials(edited: ReadonlySet<MaterialDescription>, rate: number): void {
    for (const [run, { batches }] of this.#runs) {
      if (this.#readRun(run)) for (const batch of batches) this.#restyle(batch);
      if (run.some((material) => edited.has(material))) for (const batch of batches) this.#note(batch, 0, rate);
    }
  }

  /** Of a geometry whose pose changed by `rate`, and which may have a new tree. */
  followFigure(geometry: Geometry, rate: number, hasNewMesh: boolean): void {
    for (const batch of this.#ofFigures.get(geometry) ?? []) {
      if (hasNewMesh) this.#restyle(batch);
      if (rate > 0) this.#note(batch, 0, rate);
    }
  }

  /** The second half: brings what is new or changed into the accelerator. */
  place(): void {
    const queue = this.#queue;
    this.#queue = [];
    for (const batch of queue) {
      batch.isQueued = false;
      if (batch.materials) this.#place(batch);
      else if (!batch.isRemoved && !batch.description.geometry.mesh.error) this.#enqueue(batch);
    }
  }

  #enqueue(batch: Batch): void {
    if (!batch.isQueued) this.#queue.push(batch);
    batch.isQueued = true;
  }

  #restyle(batch: Batch): void {
    batch.version = NaN;
    this.#enqueue(batch);
  }

  /** True if what instances hold of it has changed. */
  #readRun(run: Run): boolean {
    const users = this.#runs.get(run)!;
    const { description } = users.batches.values().next().value!;
    const { firstRecord, testedParts } = users;
    users.firstRecord = this.#materials.recordIndex(description, 0);
    users.testedParts = this.#materials.testedParts(description);
    users.glows = run.some((material) => this.#materials.brightness(material) > 0);
    return firstRecord !== users.firstRecord || testedParts !== users.testedParts;
  }

  /** Lists a batch under its run of materials, or under none. */
  #file(batch: Batch, run: Run | undefined): void {
    const old = batch.materials && this.#runs.get(batch.materials);
    this.emittersChanged ||= old?.glows ?? false;
    if (old?.batches.delete(batch) && old.batches.size === 0) this.#runs.delete(batch.materials!);
    batch.materials = run;
    batch.version = NaN;
    if (!run) return this.#setGeometry(batch, undefined);
    const unread = (): RunUsers => ({ batches: new Set(), firstRecord: -1, testedParts: 0, glows: false });
    getOrCreate(this.#runs, run, unread).batches.add(batch);
  }

  #setGeometry(batch: Batch, geometry: Geometry | undefined): void {
    const others = batch.geometry && this.#ofFigures.get(batch.geometry);
    if (others?.delete(batch) && others.size === 0) this.#ofFigures.delete(batch.geometry!);
    if (geometry?.isPosed) getOrCreate(this.#ofFigures, geometry, () => new Set<Batch>()).add(batch);
    batch.geometry = geometry;
  }

  #place(batch: Batch): void {
    const { description, slots } = batch;
    const { geometry, copies, deforming } = description;
    const users = this.#runs.get(description.materials)!;
    const count = copyCount(description);
    this.emittersChanged ||= users.glows;
    this.#shorten(batch, count);
    const isReshaped = geometry !== batch.geometry;
    if (isReshaped) {
      this.#note(batch, 0, RESHAPING_RATE);
      this.#setGeometry(batch, geometry);
    }

    style.mask = (MASK_SEEN | (description.castsShadows ? MASK_SHADOWS : 0)) << (deforming ? DEFORMING_MASK_SHIFT : 0);
    style.testedParts = users.testedParts;
    style.payload[0] = users.firstRecord;
    style.payload[1] = geometry.firstAttribute;
    style.payload[2] = packColor(description.tint[0], description.tint[1], description.tint[2], 1);
    style.payload[3] = deforming || geometry.isPosed ? SURFACE_CHARACTER : 0;
    const known = slots.length;
    // A new tree for the same triangles, or new addresses for the same materials, changes no light.
    const isEdit = description.version !== batch.editedVersion;
    const edited = description.version === batch.version + 1 && !isReshaped ? copies?.edited : undefined;
    if (!edited) this.#revise(batch, 0, known, isEdit);
    else for (const range of edited) this.#revise(batch, range.start, Math.min(known, range.start + range.count), true);
    if (count > known) this.#lengthen(batch, count);
    batch.version = batch.editedVersion = description.version;
  }

  #readCopy(description: InstanceDescription, copy: number): void {
    const tints = description.copies?.tints;
    if (tints) style.payload[2] = packColor(tints[3 * copy], tints[3 * copy + 1], tints[3 * copy + 2], 1);
    storeCopyMatrix(description, copy, matrix);
  }

  #revise(batch: Batch, first: number, end: number, isEdit: boolean): void {
    const accelerator = this.#accelerator;
    const { matrices } = accelerator;
    const { description, slots } = batch;
    const { geometry } = description;
    for (let copy = first; copy < end; copy++) {
      const slot = slots[copy];
      this.#readCopy(description, copy);
      const restyled = accelerator.restyleInstance(slot, geometry.mesh, style);
      const at = slot * MATRIX;
      let turn = 0;
      let moved = false;
      for (let i = 0; i < MATRIX; i++) {
        if (Object.is(matrix[i], matrices[at + i])) continue;
        moved = true;
        if (i < 9) turn = Math.max(turn, Math.abs(matrix[i] - matrices[at + i]));
      }
      if (!moved && !(restyled && isEdit)) continue;
      if (accelerator.isInstanceShown(slot)) {
        this.#noteMove(geometry, at, turn);
        if (moved) accelerator.moveInstance(slot, matrix);
      } else {
        this.culling.forget(slot);
        accelerator.moveInstance(slot, matrix);
        this.culling.culledCount++;
      }
    }
  }

  /** Notes one sphere round where an instance was and where `matrix` puts it. */
  #noteMove(geometry: Geometry, at: number, turn: number): void {
    storeSphere(geometry, this.#accelerator.matrices, at, oldSphere);
    storeSphere(geometry, matrix, 0, sphere);
    const radius = Math.max(sphere[3], oldSphere[3]);
    const step = Math.sqrt(
      (sphere[0] - oldSphere[0]) ** 2 + (sphere[1] - oldSphere[1]) ** 2 + (sphere[2] - oldSphere[2]) ** 2,
    );
    if (!(step <= 2 * radius)) {
      this.log.add(oldSphere, 1);
      return this.log.add(sphere, 1);
    }
    for (let axis = 0; axis < 3; axis++) sphere[axis] = (sphere[axis] + oldSphere[axis]) / 2;
    sphere[3] = radius + step / 2;
    this.log.add(sphere, Math.min(1, (step + turn * geometry.radius) / radius) || RESHAPING_RATE);
  }

  #lengthen(batch: Batch, count: number): void {
    const { description, slots } = batch;
    const first = slots.length;
    if (count > MAX_SEPARATE_COPIES && count > 2 * first) {
      const lump = new Lump();
      for (let copy = 0; copy < count; copy++) {
        storeCopyMatrix(description, copy, matrix);
        storeSphere(description.geometry, matrix, 0, sphere);
        lump.add(sphere, 0, 1);
      }
      batch.isPacked = lump.coverage >= PACKED_COVERAGE;
    }
    for (let copy = first; copy < count; copy++) {
      this.#readCopy(description, copy);
      const isShown = this.culling.admits(batch, matrix);
      slots.push(this.#accelerator.addInstance(description.geometry.mesh, matrix, style, isShown));
      if (!isShown) this.culling.culledCount++;
    }
    this.count += count - first;
    this.#note(batch, first, 1);
  }

  #shorten(batch: Batch, count: number): void {
    const { slots } = batch;
    if (slots.length <= count) return;
    this.#note(batch, count, 1);
    this.count -= slots.length - count;
    for (const slot of slots.splice(count)) {
      this.culling.forget(slot);
      this.#accelerator.removeInstance(slot);
    }
  }

  /** Notes where the copies from `first` on are. */
  #note({ slots, geometry }: Batch, first: number, rate: number): void {
    const lump = slots.length - first > MAX_SEPARATE_COPIES ? new Lump() : undefined;
    for (let copy = first; copy < slots.length; copy++) {
      storeSphere(geometry!, this.#accelerator.matrices, slots[copy] * MATRIX, sphere);
      if (lump) lump.add(sphere, 0, rate);
      else this.log.add(sphere, rate);
    }
    const place = lump?.place;
    if (place) this.log.add([...place.center, place.radius], place.rate);
  }
}
