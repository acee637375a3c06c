import { RecordBuffer } from '../../gpu/record-buffer.js';
import type { Tile } from '../../materials/atlas.js';
import { INVISIBLE, isSolid, letsLightThrough, texturesOf } from '../../materials/description.js';
import type { Channel, HitShader, MaterialDescription } from '../../materials/description.js';
import { averagedMapsOf, channelsOf, type FinishDetail } from '../../materials/finishes.js';
import { Material as MaterialRecord } from '../../materials/material.gen.js';
import { MaterialRecords } from '../../materials/records.js';
import { getOrCreate } from '../../util/maps.js';
import type { Scheduler } from '../../util/scheduler.js';
import { luminance, type Vector } from '../description.js';
import type { Instance } from '../instances/instance.js';
import { MASK_GLASS, MASK_NO_GLASS } from '../world.gen.js';
import { FinishTable } from './finish-table.js';

/** The hit shaders in use, numbered from 1, and what they need to know of the frame. */
export interface HitShading {
  shaders: readonly HitShader[];
  frame: { origin: Vector; preExposure: number };
}

/** A material that is smoother and more metallic than this shows the normal maps of what it reflects. */
const MIRROR_ROUGHNESS = 0.15;
const MIRROR_METALNESS = 0.5;

let lastId = 0;

/** A host holds it as a handle, and reads nothing. It takes GPU memory only while something uses it. */
export class Material {
  readonly id = ++lastId;
  /** The lists that hold it, each with the parts that it is on. */
  readonly lists = new Map<MaterialList, number[]>();
  tiles: Tile[] = [];
  channels: Channel[] = [];
  /** The luminance of its mean emission. */
  brightness = 0;
  /** The chance with which emitter sampling picks each unit of its area. */
  emitterDensity = 0;

  constructor(public description: MaterialDescription) {}
}

/** One material for each part of a geometry, in consecutive records: a hit's record is the first plus its part. */
export interface MaterialList {
  readonly key: string;
  readonly materials: readonly Material[];
  readonly firstRecord: number;
  readonly instances: Set<Instance>;
  /** A bit for each part, modulo 32, that lets some light through, so that rays must test it. */
  testedParts: number;
  /** The bit of an instance's mask that says whether any part is glass. */
  glassMask: number;
}

/** What an update did to the materials that are in use. */
export interface MaterialChanges {
  /** Those whose records are new or differ. */
  refreshed: ReadonlySet<Material>;
  /** Those of them that the host edited. */
  edited: ReadonlySet<Material>;
  /** The lists whose `testedParts` or `glassMask` differ. */
  retested: readonly MaterialList[];
}

/** Keeps the records of the materials that are in use on the GPU. An edit rewrites those of its own material. */
export class MaterialTable {
  readonly records: MaterialRecords;
  hitShaders: HitShader[] = [];
  /** Whether every frame is path traced, whatever the settings say. */
  isAlwaysPathTraced = false;
  /** Whether a lit material that is blended over what lies behind it has been in use. */
  hasBlended = false;
  /** What the shaders must be able to do. Each stays on once it is, since a change compiles them anew. */
  readonly constants = {
    HAS_TRANSLUCENCY: false,
    HAS_SEASONS: false,
    HAS_CLIPPING: false,
    HAS_SECOND_MAPS: false,
    HAS_GLASS: false,
    HAS_SOLIDS: false,
    HAS_FINISHES: false,
    HAS_ANISOTROPY: false,
  };
  readonly #finishes: FinishTable<Material>;
  #detail: FinishDetail = 'none';
  #showsFinishes = false;
  readonly #buffer: RecordBuffer<MaterialRecord>;
  readonly #invisible = new Material(INVISIBLE);
  readonly #lists = new Map<string, MaterialList>();
  /** The material of each record. It is copied on the first write after `index` has handed it out. */
  #byRecord: Material[] = [];
  #isIndexShared = false;
  /** The first record of each gap, by its length. */
  readonly #gaps = new Map<number, number[]>();
  /** Materials that no instance need use, but whose maps must be in the atlas. */
  #retained: ReadonlySet<Material> = new Set();
  readonly #used = new Set<Material>();
  readonly #unusedLists = new Set<MaterialList>();
  #stale = new Set<Material>();
  #edited = new Set<Material>();
  readonly #unwritten = new Set<Material>();
  readonly #awaitingAverages = new Set<Material>();
  readonly #shaded = new Map<Material, HitShader>();
  #averagesVersion = 0;
  #origin: Vector = [0, 0, 0];

  constructor(device: GPUDevice, scheduler: Scheduler) {
    this.records = new MaterialRecords(device, scheduler);
    this.#buffer = new RecordBuffer(device, 'materials', MaterialRecord);
    this.#finishes = new FinishTable(device);
  }

  get bindings(): Record<'materials' | 'finishChannels', GPUBuffer> {
    return { materials: this.#buffer.buffer, finishChannels: this.#finishes.records.buffer };
  }

  get bytes(): number {
    return this.#buffer.bytes + this.#finishes.records.bytes + this.records.atlas.bytes;
  }

  set(material: Material, description: MaterialDescription): void {
    material.description = description;
    this.#stale.add(material);
    this.#edited.add(material);
  }

  setEmitterDensity(material: Material, density: number): void {
    material.emitterDensity = density;
    this.#unwritten.add(material);
  }

  /** Keeps the maps of these materials in the atlas, in place of those of the last call. */
  retain(materials: readonly Material[]): void {
    for (const material of [...this.#retained, ...materials]) this.#stale.add(material);
    this.#retained = new Set(materials);
  }

  /** Instances with the same materials share one list. The caller adds itself to its `instances`. */
  listOf(given: readonly (Material | undefined)[]): MaterialList {
    const materials = given.map((material) => material ?? this.#invisible);
    const key = materials.map(({ id }) => id).join();
    return getOrCreate(this.#lists, key, () => {
      const firstRecord = this.#gaps.get(materials.length)?.pop() ?? this.#byRecord.length;
      const list = {
        key,
        materials,
        firstRecord,
        instances: new Set<Instance>(),
        testedParts: 0,
        glassMask: MASK_NO_GLASS,
      };
      if (this.#isIndexShared) this.#byRecord = this.#byRecord.slice();
      this.#isIndexShared = false;
      for (const [part, material] of materials.entries()) {
        this.#byRecord[firstRecord + part] = material;
        getOrCreate(material.lists, list, (): number[] => []).push(part);
        this.#stale.add(material);
      }
      return list;
    });
  }

  /** Frees a list in the next update, unless an instance has taken it by then. */
  releaseIfUnused(list: MaterialList): void {
    if (list.instances.size === 0) this.#unusedLists.add(list);
  }

  /** Brings the atlas and all else that records are made from up to date. */
  update(origin: Vector, atlasBudgetBytes: number, isPathTraced: boolean): MaterialChanges {
    this.#freeUnusedLists();
    this.#findStale(origin);
    this.#chooseDetail(isPathTraced);
    for (const material of this.#stale) this.#updateTiles(material);
    if (this.records.atlas.update(atlasBudgetBytes)) {
      for (const material of this.#used) if (material.tiles.length > 0) this.#stale.add(material);
    }
    const [refreshed, edited] = [this.#stale, this.#edited];
    if (refreshed.size === 0) return { refreshed, edited, retested: [] };
    [this.#stale, this.#edited] = [new Set(), new Set()];
    const lists = new Set<MaterialList>();
    for (const material of refreshed) {
      this.#refresh(material);
      for (const list of material.lists.keys()) lists.add(list);
    }
    this.records.averages.submit();
    return { refreshed, edited, retested: [...lists].filter(retest) };
  }

  /** Writes the records that have changed, once the emitters have set their densities. */
  upload(): void {
    for (const material of this.#unwritten) {
      if (material.lists.size === 0) continue;
      const record = this.recordOf(material);
      for (const [{ firstRecord }, parts] of material.lists) {
        for (const part of parts) this.#buffer.write(firstRecord + part, record);
      }
    }
    this.#unwritten.clear();
    this.#buffer.upload();
    this.#finishes.records.upload();
  }

  /** The material must be in use, or retained. */
  recordOf(material: Material): MaterialRecord {
    const { description, emitterDensity } = material;
    const finish = this.#finishes.numberOf(material);
    const shader = this.hitShaders.indexOf(description.hitShader!) + 1;
    return this.records.record(description, emitterDensity, { origin: this.#origin, shader, finish });
  }

  /** The material of each record, as they are laid out now. A later update does not change it. */
  index(): readonly Material[] {
    this.#isIndexShared = true;
    return this.#byRecord;
  }

  dispose(): void {
    this.records.dispose();
    this.#buffer.dispose();
    this.#finishes.records.dispose();
  }

  #freeUnusedLists(): void {
    for (const list of this.#unusedLists) {
      if (list.instances.size > 0) continue;
      this.#lists.delete(list.key);
      getOrCreate(this.#gaps, list.materials.length, (): number[] => []).push(list.firstRecord);
      for (const material of list.materials) {
        if (material.lists.delete(list) && material.lists.size === 0) this.#stale.add(material);
      }
    }
    this.#unusedLists.clear();
  }

  /** Finds the materials whose records change without an edit. */
  #findStale(origin: Vector): void {
    const { averages } = this.records;
    if (averages.version !== this.#averagesVersion) {
      for (const material of this.#awaitingAverages) this.#stale.add(material);
      this.#averagesVersion = averages.version;
    }
    if (origin !== this.#origin && this.constants.HAS_CLIPPING) {
      for (const material of this.#used) if (material.description.clipping) this.#unwritten.add(material);
    }
    this.#origin = origin;
  }

  /** The atlas takes no map that no ray would show, since each one makes the others smaller. */
  #chooseDetail(isPathTraced: boolean): void {
    for (const { description, lists } of this.#stale) {
      const isMirror = description.roughness < MIRROR_ROUGHNESS && description.metalness > MIRROR_METALNESS;
      const isBrushed = description.finish?.anisotropy !== undefined;
      this.#showsFinishes ||= lists.size > 0 && (isMirror || isBrushed || isSolid(description));
    }
    const detail = isPathTraced || this.isAlwaysPathTraced ? 'all' : this.#showsFinishes ? 'reflected' : 'none';
    if (detail === this.#detail) return;
    this.#detail = detail;
    this.constants.HAS_FINISHES = false;
    for (const material of this.#used) this.#stale.add(material);
  }

  #updateTiles(material: Material): void {
    const old = material.tiles;
    const isUsed = material.lists.size > 0 || this.#retained.has(material);
    if (isUsed) this.#used.add(material);
    else this.#used.delete(material);
    material.channels = isUsed ? channelsOf(material.description, this.#detail) : [];
    material.tiles = isUsed ? this.records.acquireTiles(material.description, material.channels) : [];
    for (const tile of old) this.records.atlas.release(tile);
  }

  #refresh(material: Material): void {
    // The textures of a material that nothing uses may have been destroyed, so they are not touched.
    const description = this.#used.has(material) ? material.description : INVISIBLE;
    const { records, constants } = this;
    material.brightness = luminance(records.meanEmission(description));
    constants.HAS_TRANSLUCENCY ||= description.translucency !== undefined;
    constants.HAS_SEASONS ||= description.season !== undefined;
    constants.HAS_SECOND_MAPS ||= (description.alphaPlacement ?? description.bakedLight) !== undefined;
    constants.HAS_CLIPPING ||= description.clipping !== undefined;
    this.hasBlended ||= description.blended && !description.unlit;
    constants.HAS_GLASS ||= description.transmission > 0;
    constants.HAS_ANISOTROPY ||= description.finish?.anisotropy !== undefined;
    constants.HAS_SOLIDS ||= isSolid(description);
    constants.HAS_FINISHES ||= material.channels.length > 0;
    this.#finishes.set(
      material,
      material.channels.map((channel, i) => records.channelRecord(channel, i)),
    );
    const averaged = [...texturesOf(description), ...averagedMapsOf(material.channels)];
    if (records.averages.request(averaged)) this.#awaitingAverages.add(material);
    else this.#awaitingAverages.delete(material);
    this.#unwritten.add(material);

    if (description.hitShader === this.#shaded.get(material)) return;
    if (description.hitShader) this.#shaded.set(material, description.hitShader);
    else this.#shaded.delete(material);
    this.hitShaders = [...new Set(this.#shaded.values())];
    for (const renumbered of this.#shaded.keys()) this.#unwritten.add(renumbered);
  }
}

/** Works out a list's tested parts and its mask again, and returns whether they differ. */
function retest(list: MaterialList): boolean {
  const { testedParts, glassMask } = list;
  const bitOf = ({ description }: Material, part: number): number =>
    Number(letsLightThrough(description)) << (part & 31);
  list.testedParts = list.materials.reduce((bits, material, part) => bits | bitOf(material, part), 0) >>> 0;
  list.glassMask = list.materials.some(({ description }) => description.transmission > 0) ? MASK_GLASS : MASK_NO_GLASS;
  return list.testedParts !== testedParts || list.glassMask !== glassMask;
}
