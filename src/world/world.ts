import { Accelerator, type AcceleratorOptions } from '../bvh/accelerator.js';
import type { Constants } from '../gpu/kernel.js';
import { sameItems } from '../util/maps.js';
import { Resources } from '../gpu/resources.js';
import { packStructs } from '../gpu/struct.js';
import type { MaterialDescription } from '../materials/description.js';
import type { Material } from '../materials/material.gen.js';
import { AttributeStore } from './attributes.js';
import { Changes } from './changes.gen.js';
import { changesUniform, type ChangedPlace } from './changes.js';
import type { CullingSettings } from './instances/culling.js';
import { lengthOf, luminance, relativeTo, scaled } from './description.js';
import type { Vector, WorldDescription } from './description.js';
import { Emitters } from './lights/emitters.js';
import { Figures } from './deform/deformable-meshes.js';
import type { Geometry, GeometrySource } from './geometry.js';
import { Instances } from './instances/instances.js';
import { LightStore, type LightBindings, type LightSettings } from './lights/light-store.js';
import type { LightOrder } from './lights/lights.js';
import { MaterialTable, type HitShading } from './material-table.js';
import type { AlphaMethod } from './opacities.js';
import { MAX_REGIONS, Regions } from './regions.gen.js';
import { regionsUniform } from './regions.js';
import { Sky, type SkyBindings } from './sky/sky.js';
import { World as WorldUniform } from './world.gen.js';

export interface WorldSettings extends CullingSettings, LightSettings {
  timing: boolean;
  alphaMethod: AlphaMethod;
  alphaTests: number;
  atlasMegabytes: number;
}

/** What changed in the last update. */
export interface WorldChanges {
  /** Where geometry or materials did, in absolute coordinates. */
  places: ChangedPlace[];
  /** A light object or an emitter did. */
  lights: boolean;
  /** The origin moved. */
  rebased: boolean;
  anything: boolean;
}

type Table = 'world' | 'materials' | 'emitters' | 'changes' | 'regions';
export type WorldBindings = Accelerator['bindings'] &
  SkyBindings &
  LightBindings &
  Record<Table, GPUBuffer> & { triangleAttributes: GPUTexture; materialAtlas: GPUTexture; atlasSampler: GPUSampler };

/** The origin moves when the camera is this many near planes from it: floats then still resolve 1/2000 of one. */
const ORIGIN_DRIFT_NEAR_PLANES = 4096;
/** Brighter suns and skies are scaled down to this, which leaves half floats room for their highlights. */
const MAX_EXPOSED_LIGHT = 256;
/** Pre-exposure moves in steps this large, since each one drops all history. */
const EXPOSURE_STEP = 16;

/** An edit may be one step of an animation or a switch. The denoiser finds the second by itself. */
const EDITED_MATERIAL_RATE = 0.005;

/** The scene on the GPU: trees, materials, lights and sky. */
export class World {
  /** What GPU positions are relative to. */
  origin: Vector = [0, 0, 0];
  preExposure = 1;
  changes: WorldChanges = { places: [], lights: false, rebased: false, anything: false };
  readonly accelerator: Accelerator;
  readonly instances: Instances;
  readonly figures: Figures;
  /** Hears of whatever is left out of the world, while the rest goes on. */
  warn = (fault: Error): void => console.warn(`three-rtgi: ${fault.message}`);
  readonly #device: GPUDevice;
  readonly #attributes: AttributeStore;
  readonly #materials: MaterialTable;
  readonly #sky: Sky;
  readonly #lights: LightStore;
  readonly #emitters = new Emitters();
  /** They go once the update has taken their instances out. */
  readonly #removed: Geometry[] = [];
  readonly #buffers: Resources;
  readonly #tables = new Map<Table, { buffer: GPUBuffer; words: Uint32Array }>();
  readonly #passedLimits = new Set<'instances' | 'regions'>();

  constructor(device: GPUDevice, options?: AcceleratorOptions) {
    this.#device = device;
    this.accelerator = new Accelerator(device, options);
    this.#attributes = new AttributeStore(device);
    this.#materials = new MaterialTable(device);
    this.instances = new Instances(this.accelerator, this.#materials);
    this.figures = new Figures(device, this.accelerator);
    this.#sky = new Sky(device);
    this.#lights = new LightStore(device, (fault) => this.warn(fault));
    this.#buffers = new Resources(device);
  }

  get lightOrder(): LightOrder {
    return this.#lights.order;
  }

  get bindings(): WorldBindings {
    const table = (name: Table): GPUBuffer => this.#tables.get(name)!.buffer;
    return {
      ...this.accelerator.bindings,
      ...this.#sky.bindings,
      ...this.#lights.bindings,
      triangleAttributes: this.#attributes.texture,
      materialAtlas: this.#materials.records.atlas.texture,
      atlasSampler: this.#materials.records.sampler,
      world: table('world'),
      materials: table('materials'),
      emitters: table('emitters'),
      changes: table('changes'),
      regions: table('regions'),
    };
  }

  /** What the shaders must be able to do for it. */
  get constants(): Constants {
    return { HAS_SHAPES: this.accelerator.shapes.isUsed, ...this.#lights.constants, ...this.#materials.constants };
  }

  get hitShading(): HitShading {
    return { shaders: this.#materials.hitShaders, frame: { origin: this.origin, preExposure: this.preExposure } };
  }

  get bytes(): number {
    const stores = [
      this.accelerator,
      this.#attributes,
      this.#materials.records.atlas,
      this.#sky,
      this.#buffers,
      this.figures,
      this.#lights,
    ];
    return stores.reduce((sum, store) => sum + store.bytes, 0);
  }

  /** Starts to build its tree. Instances of it join the world when that is done. */
  addGeometry(source: GeometrySource): Geometry {
    const { center, radius, readPart, partTriangleCounts, positions, parts, tree, block } = source;
    const firstAttribute = this.#attributes.add(source.attributes);
    const blockRow = block && this.accelerator.shapes.add(block);
    const colors = blockRow === undefined ? source.colors : Uint32Array.of(blockRow);
    const isPosed = source.figure !== undefined;
    const mesh = this.accelerator.addMesh({ positions, parts, colors, tree, deforms: isPosed });
    const geometry = { center, radius, readPart, partTriangleCounts, firstAttribute, mesh, isPosed, blockRow };
    try {
      if (isPosed) this.figures.add(geometry, source);
    } catch (error) {
      this.removeGeometry(geometry);
      throw error;
    }
    return geometry;
  }

  removeGeometry(geometry: Geometry): void {
    this.figures.remove(geometry);
    if (geometry.mesh.ready) this.#removed.push(geometry);
    else this.#free(geometry);
  }

  /** Tells the next update of a change that no instance shows. */
  disturb(place: ChangedPlace): void {
    this.instances.log.add([...place.center, place.radius], place.rate);
  }

  /** Waits for the trees and the texture averages that are under way. */
  async settle(): Promise<void> {
    await Promise.all([this.accelerator.settle(), this.#materials.records.averages.settle()]);
  }

  update(scene: WorldDescription, camera: { position: Vector; near: number }, settings: WorldSettings): void {
    const isFirst = this.#tables.size === 0;
    const drift = lengthOf(relativeTo(this.origin, camera.position));
    const rebased = isFirst || drift > ORIGIN_DRIFT_NEAR_PLANES * camera.near;
    if (rebased) this.origin = camera.position;
    this.#expose(scene);

    const { instances } = this;
    this.#materials.configure(settings.alphaMethod, this.origin);
    const { relaid, cameAndWent } = this.#updateInstances(scene, camera.position, settings);
    const places = instances.log.take(camera.position);
    let emittersChanged = false;
    if (rebased || relaid || instances.emittersChanged) {
      emittersChanged = this.#store(
        'emitters',
        this.#emitters.rebuild(instances.glowing, this.#materials, this.origin),
      );
      instances.emittersChanged = false;
    }
    if (relaid || emittersChanged) {
      const edited = this.#store('materials', this.#materials.pack(this.#emitters.densities));
      emittersChanged ||= edited && this.#emitters.count > 0;
    }

    const lightFrame = { origin: this.origin, eye: camera.position, preExposure: this.preExposure };
    const lights = this.#lights.update(scene, lightFrame, settings) || emittersChanged;
    this.#store('changes', packStructs(Changes, [changesUniform(places, this.#lights.changeRate, this.origin)]));
    const skyChanged = this.#sky.update(scene.sky.environment) && !scene.sky.drifts;
    const restChanged = this.#store('world', packStructs(WorldUniform, [this.#uniform(scene, settings)]));
    const regionsChanged = this.#updateRegions(scene);
    this.#materials.measureCutOuts(() => this.bindings);
    const anything =
      lights || skyChanged || restChanged || regionsChanged || relaid || cameAndWent || places.length > 0;
    this.changes = { places, lights: lights || skyChanged, rebased, anything };
  }

  /** After `update`: keeps the maps of materials that no instance uses in the atlas. True if that changed it. */
  hostMaps(materials: readonly MaterialDescription[]): boolean {
    const changed = this.#materials.host(materials);
    // Other maps may have moved to new layers, which changes their records and not their light.
    if (changed) this.#store('materials', this.#materials.pack(this.#emitters.densities));
    return changed;
  }

  /** Of a material whose maps it hosts. */
  recordOf(material: MaterialDescription): Material {
    return this.#materials.records.record(material, 0);
  }

  materialIndex(): (record: number) => MaterialDescription {
    return this.#materials.index();
  }

  dispose(): void {
    for (const store of [this.accelerator, this.#attributes, this.#materials, this.#sky, this.figures]) store.dispose();
    this.#lights.dispose();
    this.#buffers.clear();
  }

  #free(geometry: Geometry): void {
    this.accelerator.removeMesh(geometry.mesh);
    this.#attributes.remove(geometry.firstAttribute);
    if (geometry.blockRow !== undefined) this.accelerator.shapes.remove(geometry.blockRow);
  }

  #updateInstances(
    scene: WorldDescription,
    eye: Vector,
    settings: WorldSettings,
  ): { relaid: boolean; cameAndWent: boolean } {
    const { accelerator, instances, figures } = this;
    instances.follow(scene.instances ?? []);
    instances.culling.look(eye, settings);
    const replaced = figures.follow((geometry, rate, hasNewMesh) => instances.followFigure(geometry, rate, hasNewMesh));
    const relaid = this.#layOutMaterials(instances.sort(), settings.atlasMegabytes * 2 ** 20);
    instances.place();
    const culled = instances.culling.advance(instances.count);
    if (replaced) accelerator.removeMesh(replaced);
    for (const geometry of this.#removed.splice(0)) this.#free(geometry);
    const arrived = accelerator.commit(this.origin, eye);
    figures.pose(this.#attributes.texture, settings.timing);
    const { error } = accelerator;
    if (error) this.#warnOnce('instances', `Some instances are drawn but not traced: ${error.message}`, error);
    return { relaid, cameAndWent: culled || arrived };
  }

  /** True if they changed. */
  #updateRegions({ regions }: WorldDescription): boolean {
    if (regions.length > MAX_REGIONS) {
      this.#warnOnce('regions', `The scene has ${regions.length} volumes, and only the first ${MAX_REGIONS} count`);
    }
    return this.#store('regions', packStructs(Regions, [regionsUniform(regions, this.origin)]));
  }

  #warnOnce(limit: 'instances' | 'regions', message: string, cause?: Error): void {
    if (!this.#passedLimits.has(limit)) this.warn(new Error(message, { cause }));
    this.#passedLimits.add(limit);
  }

  /** True if the records must be written again. */
  #layOutMaterials(hasNewRun: boolean, atlasBudgetBytes: number): boolean {
    const table = this.#materials;
    const edited = table.edited();
    if (!hasNewRun && !table.isStale(atlasBudgetBytes) && edited.length === 0) return false;
    table.layOut(this.instances, atlasBudgetBytes);
    this.instances.followMaterials(new Set(edited), EDITED_MATERIAL_RATE);
    return true;
  }

  #expose({ lights, sky }: WorldDescription): void {
    const suns = lights.filter(({ kind }) => kind === 'directional').map(({ color }) => luminance(color));
    const levels = [
      ...suns,
      ...[sky.above, sky.below, sky.unoccluded.above, sky.unoccluded.below].map(luminance),
      sky.environment ? sky.environmentIntensity : 0,
    ];
    const brightest = Math.max(...levels.filter(Number.isFinite));
    while (brightest * this.preExposure > MAX_EXPOSED_LIGHT) this.preExposure /= EXPOSURE_STEP;
    // It comes back a step late, so that a light that wavers round a threshold does not keep dropping the history.
    while (this.preExposure < 1 && brightest * this.preExposure * EXPOSURE_STEP ** 2 < MAX_EXPOSED_LIGHT) {
      this.preExposure *= EXPOSURE_STEP;
    }
  }

  #uniform({ sky, fog }: WorldDescription, settings: WorldSettings): WorldUniform {
    const { preExposure } = this;
    return {
      preExposure,
      skyAbove: scaled(sky.above, preExposure),
      skyBelow: scaled(sky.below, preExposure),
      skyAxis: sky.axis,
      unoccludedAbove: scaled(sky.unoccluded.above, preExposure),
      unoccludedBelow: scaled(sky.unoccluded.below, preExposure),
      environmentScale: sky.environment ? sky.environmentIntensity * preExposure : 0,
      lightCount: this.lightOrder.lights.length,
      sunCount: this.lightOrder.sunCount,
      keyLightCount: this.lightOrder.keyLightCount,
      emitterCount: this.#emitters.count,
      maxAlphaTests: settings.alphaTests,
      fogColor: scaled(fog?.color ?? [0, 0, 0], preExposure),
      fog: fog ? [fog.near, fog.far, fog.density, 1] : [0, 1, 0, 0],
    };
  }

  /** Uploads a table if it differs from the one there. True if it did. */
  #store(name: Table, words: Uint32Array<ArrayBuffer>): boolean {
    if (sameItems(this.#tables.get(name)?.words, words)) return false;
    const buffer = this.#buffers.buffer(name, words.byteLength);
    this.#device.queue.writeBuffer(buffer, 0, words);
    this.#tables.set(name, { buffer, words });
    return true;
  }
}
