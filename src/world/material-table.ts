import { sameItems } from '../util/maps.js';
import { packStructs } from '../gpu/struct.js';
import { letsLightThrough, type HitShader, type MaterialDescription } from '../materials/description.js';
import { Material } from '../materials/material.gen.js';
import { MaterialRecords } from '../materials/records.js';
import { luminance, type InstanceDescription, type Vector } from './description.js';
import type { EmitterMaterials } from './lights/emitters.js';
import { TriangleOpacities, type AlphaMethod, type OpacityBindings } from './opacities.js';

type Run = readonly MaterialDescription[];

interface RunUse {
  readonly runs: Iterable<Run>;
  usersOf(run: Run): InstanceDescription[];
}

/** The hit shaders in use, numbered from 1, and what they need to know of the frame. */
export interface HitShading {
  shaders: readonly HitShader[];
  frame: { origin: Vector; preExposure: number };
}

/** Lays the instances' materials out in runs, so that a hit's record is its instance's first plus its part. */
export class MaterialTable implements EmitterMaterials {
  readonly records: MaterialRecords;
  hitShaders: HitShader[] = [];
  /** What the shaders must be able to do. Each stays on once it is, since a change compiles them anew. */
  readonly constants = { HAS_TRANSLUCENCY: false, HAS_SEASONS: false, HAS_CLIPPING: false };
  readonly #opacities: TriangleOpacities;
  #runs = new Map<Run, { first: number; testedParts: number }>();
  /** The run that each record belongs to. */
  #places: (Run | undefined)[] = [];
  #versions = new Map<MaterialDescription, number>();
  #brightness = new Map<MaterialDescription, number>();
  #guests: readonly MaterialDescription[] = [];
  #guestMaps: unknown[] = [];
  #averagesVersion = 0;
  #atlasBudgetBytes = 0;
  #alphaMethod: AlphaMethod = 'auto';
  #origin: Vector = [0, 0, 0];
  #isReconfigured = false;

  constructor(device: GPUDevice) {
    this.records = new MaterialRecords(device);
    this.#opacities = new TriangleOpacities(device);
  }

  /** At the start of each update. */
  configure(alphaMethod: AlphaMethod, origin: Vector): void {
    this.#isReconfigured ||=
      alphaMethod !== this.#alphaMethod || (this.constants.HAS_CLIPPING && origin !== this.#origin);
    this.#alphaMethod = alphaMethod;
    this.#origin = origin;
  }

  /** Whether `instance` uses a run that has no place yet, or cut-outs that have not been measured on its geometry. */
  lacks(instance: InstanceDescription): boolean {
    const run = this.#runs.get(instance.materials);
    return !run || (run.testedParts !== 0 && !this.#opacities.knows(instance));
  }

  /** The materials that were edited since the last layout. */
  edited(): MaterialDescription[] {
    const edited: MaterialDescription[] = [];
    for (const [material, version] of this.#versions) if (material.version !== version) edited.push(material);
    return edited;
  }

  isStale(atlasBudgetBytes: number): boolean {
    const hasNewAverages = this.records.averages.version !== this.#averagesVersion;
    return this.#isReconfigured || hasNewAverages || atlasBudgetBytes !== this.#atlasBudgetBytes;
  }

  layOut(instances: RunUse, atlasBudgetBytes: number): void {
    const old = this.#runs;
    const runs = new Set(instances.runs);
    // A run keeps its place, so that its instances need not be written again. A new one takes the first gap.
    const places = (this.#places = this.#places.map((run) => (run && runs.has(run) ? run : undefined)));
    this.#runs = new Map();
    this.#versions = new Map();
    let gap = 0;
    for (const run of runs) {
      if (!old.has(run)) {
        while (places.slice(gap, gap + run.length).some(Boolean)) gap++;
        for (let part = 0; part < run.length; part++) places[gap + part] = run;
      }
      const testedParts = run.reduce((bits, m, part) => bits | (Number(letsLightThrough(m)) << (part & 31)), 0);
      this.#runs.set(run, { first: old.get(run)?.first ?? gap, testedParts: testedParts >>> 0 });
      for (const material of run) this.#versions.set(material, material.version);
    }
    places.length = places.findLastIndex(Boolean) + 1;
    this.#averagesVersion = this.records.averages.version;
    this.#atlasBudgetBytes = atlasBudgetBytes;
    this.#isReconfigured = false;
    this.#opacities.survey(
      [...runs].flatMap((run) => (this.#runs.get(run)!.testedParts ? instances.usersOf(run) : [])),
    );
    const materials = [...this.#versions.keys()];
    this.constants.HAS_TRANSLUCENCY ||= materials.some(({ translucency }) => translucency);
    this.constants.HAS_SEASONS ||= materials.some(({ season }) => season);
    this.constants.HAS_CLIPPING ||= materials.some(({ clipping }) => clipping);
    this.hitShaders = [...new Set(materials.flatMap(({ hitShader }) => hitShader ?? []))];
    this.records.prepare([...materials, ...this.#guests], atlasBudgetBytes);
    this.#brightness = new Map(materials.map((m) => [m, luminance(this.records.meanEmission(m))]));
  }

  /** Keeps the colour maps of `guests`, which no instance uses, in the atlas. True if that changed it. */
  host(guests: readonly MaterialDescription[]): boolean {
    const mapped = guests.filter(({ colorMap, alphaMap }) => colorMap ?? alphaMap);
    const maps = mapped.flatMap(({ colorMap, alphaMap }) => [colorMap, colorMap?.version, alphaMap, alphaMap?.version]);
    if (sameItems(this.#guestMaps, maps)) return false;
    this.#guests = mapped;
    this.#guestMaps = maps;
    this.records.prepare([...this.#versions.keys(), ...mapped], this.#atlasBudgetBytes);
    return true;
  }

  brightness(material: MaterialDescription): number {
    return this.#brightness.get(material)!;
  }

  /** The material of each record, as they are laid out now. A later layout does not change it. */
  index(): (record: number) => MaterialDescription {
    const [places, runs] = [this.#places, this.#runs];
    return (record) => places[record]![record - runs.get(places[record]!)!.first];
  }

  recordIndex(instance: InstanceDescription, part: number): number {
    return this.#runs.get(instance.materials)!.first + part;
  }

  testedParts(instance: InstanceDescription): number {
    return this.#runs.get(instance.materials)!.testedParts;
  }

  shapeStamp(material: MaterialDescription): string {
    return this.records.shapeStamp(material);
  }

  pack(emitterDensities: ReadonlyMap<MaterialDescription, number>): Uint32Array<ArrayBuffer> {
    const all = this.#places.map((run, i) => (run ? run[i - this.#runs.get(run)!.first] : this.#places.at(-1)![0]));
    const records = new Map<MaterialDescription, Material>();
    for (const material of this.#versions.keys()) {
      const context = { origin: this.#origin, shader: this.hitShaders.indexOf(material.hitShader!) + 1 };
      records.set(material, this.records.record(material, emitterDensities.get(material) ?? 0, context));
    }
    return packStructs(
      Material,
      all.map((material) => records.get(material)!),
    );
  }

  /** At the end of each update, when `scene` holds the packed records. */
  measureCutOuts(scene: () => OpacityBindings): void {
    this.#opacities.measure(scene, this, this.#alphaMethod);
  }

  dispose(): void {
    this.records.dispose();
    this.#opacities.dispose();
  }
}
