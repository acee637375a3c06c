import { Accelerator, type AcceleratorOptions } from '../bvh/accelerator.js';
import { Downloads, LazyModule } from '../gpu/downloads.js';
import { Graph } from '../gpu/graph.js';
import type { Constants } from '../gpu/kernel.js';
import { RecordBuffer } from '../gpu/record-buffer.js';
import type { PassTime } from '../gpu/timer.js';
import { DirtyCheck } from '../util/dirty-check.js';
import type { Scheduler, Steps } from '../util/scheduler.js';
import type { Warnings } from '../util/warnings.js';
import { Changes } from './changes.gen.js';
import { lengthOf, relativeTo, type Vector } from './description.js';
import { changesUniform, DirtyRegions, type DirtyRegion } from './dirty-regions.js';
import type { PoseTriangles } from './deform/pose-triangles.js';
import { GeometryStore } from './geometry-store.js';
import type { ClusterImpostors } from './instances/cluster-impostors.js';
import type { CullingSettings } from './instances/culling.js';
import { Instances } from './instances/instances.js';
import { Emitters } from './lights/emitters.js';
import { LightStore, type LightBindings, type LightSettings } from './lights/light-store.js';
import type { LightOrder } from './lights/lights.js';
import { MaterialTable, type HitShading, type Material } from './materials/material-table.js';
import { TriangleOpacities, type AlphaMethod } from './materials/opacities.js';
import { Surroundings, type SurroundingsBindings } from './sky/surroundings.js';

export interface WorldSettings extends CullingSettings, LightSettings {
  timing: boolean;
  alphaMethod: AlphaMethod;
  alphaTests: number;
  atlasMegabytes: number;
  reference: boolean;
}

/** What changed in the last update. */
export interface WorldChanges {
  /** Where geometry or materials changed, in absolute coordinates. */
  regions: DirtyRegion[];
  /** The materials whose records are new or differ. */
  materials: ReadonlySet<Material>;
  /** Whether a light, an emitter or the sky changed. */
  lights: boolean;
  /** Whether instances entered or left the TLAS with no region to say so, as those that stream in do. */
  cameOrWent: boolean;
  /** Whether the origin moved. */
  rebased: boolean;
  /** Whether a light, an emitter, the sky or the fog changed. */
  sources: boolean;
  anything: boolean;
}

export type WorldBindings = Accelerator['bindings'] &
  SurroundingsBindings &
  LightBindings &
  Record<'materials' | 'finishChannels' | 'emitters' | 'changes', GPUBuffer> & {
    triangleAttributes: GPUTexture;
    materialAtlas: GPUTextureView;
    atlasSampler: GPUSampler;
  };

/** The origin moves when the camera is this many near planes from it: floats then still resolve 1/2000 of one. */
const ORIGIN_DRIFT_NEAR_PLANES = 4096;
/** Moving it makes a frame long, and so does streaming. While instances come or go, it waits up to this distance. */
const BUSY_DRIFT_NEAR_PLANES = 6144;
/** An edit may be one step of an animation or a switch. The denoiser finds the second by itself. */
const EDITED_MATERIAL_RATE = 0.005;
/** A terrain's patch at another level of detail is nearly the same surface. */
const NEW_PATCH_RATE = 0.002;

const DEFORMING = new LazyModule('skinned and morphed meshes', () => import('./deform/deformable-meshes.js'));
const CLUSTERS = new LazyModule('instances over the budget', () => import('./instances/cluster-impostors.js'));

/** The scene on the GPU. Each of its stores collects edits, and `update` uploads them. */
export class World {
  /** What GPU positions are relative to. */
  origin: Vector = [0, 0, 0];
  changes: WorldChanges = {
    regions: [],
    materials: new Set(),
    lights: false,
    cameOrWent: false,
    rebased: false,
    sources: false,
    anything: false,
  };
  readonly downloads: Downloads;
  readonly accelerator: Accelerator;
  readonly geometries: GeometryStore;
  readonly materials: MaterialTable;
  readonly instances: Instances;
  readonly lights: LightStore;
  readonly surroundings: Surroundings;
  readonly #scheduler: Scheduler;
  readonly #warnings: Warnings;
  /** It has the passes that pose meshes and refit BVHs. */
  readonly #graph: Graph;
  readonly #emitters: Emitters;
  readonly #opacities: TriangleOpacities;
  readonly #dirtyRegions = new DirtyRegions();
  readonly #changes: RecordBuffer<Changes>;
  readonly #settings = new DirtyCheck();
  #clusterImpostors: ClusterImpostors | undefined;
  #hasOrigin = false;
  #hasRefitted = false;

  constructor(device: GPUDevice, scheduler: Scheduler, warnings: Warnings, options?: AcceleratorOptions) {
    this.downloads = new Downloads(device, warnings);
    const accelerator = (this.accelerator = new Accelerator(device, options));
    const materials = (this.materials = new MaterialTable(device, scheduler));
    const emitters = (this.#emitters = new Emitters(device, materials));
    const opacities = (this.#opacities = new TriangleOpacities(device, materials));
    this.geometries = new GeometryStore(device, accelerator);
    this.instances = new Instances({ accelerator, materials, emitters, opacities, dirtyRegions: this.#dirtyRegions });
    this.lights = new LightStore(device, warnings);
    this.surroundings = new Surroundings(device, warnings);
    this.#scheduler = scheduler;
    this.#warnings = warnings;
    this.#graph = new Graph(device);
    this.#changes = new RecordBuffer(device, 'changes', Changes);
    scheduler.addQueue(this.geometries);
    scheduler.addQueue(this.downloads);
  }

  get preExposure(): number {
    return this.surroundings.preExposure;
  }

  get lightOrder(): LightOrder {
    return this.lights.order;
  }

  get bindings(): WorldBindings {
    return {
      ...this.accelerator.bindings,
      ...this.surroundings.bindings,
      ...this.lights.bindings,
      triangleAttributes: this.geometries.attributes.texture,
      materialAtlas: this.materials.records.atlas.view,
      atlasSampler: this.materials.records.sampler,
      ...this.materials.bindings,
      emitters: this.#emitters.buffer,
      changes: this.#changes.buffer,
    };
  }

  /** What the shaders must be able to do for it. */
  get constants(): Constants {
    return { HAS_SHAPES: this.accelerator.shapes.isUsed, ...this.lights.constants, ...this.materials.constants };
  }

  get hitShading(): HitShading {
    return { shaders: this.materials.hitShaders, frame: { origin: this.origin, preExposure: this.preExposure } };
  }

  /** Whether there are emitters or an environment map, whose bright parts are sampled as lights. */
  get samplesLights(): boolean {
    return this.#emitters.count > 0 || this.surroundings.hasEnvironment;
  }

  get bytes(): number {
    return this.#sizedStores.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  /** While it `isLoading`, all new instances may enter the TLAS a share at a time. */
  update(camera: { position: Vector; near: number }, settings: WorldSettings, isLoading = false): void {
    const { lights, surroundings } = this;
    const eye = camera.position;
    const drift = this.instances.hasQueue ? BUSY_DRIFT_NEAR_PLANES : ORIGIN_DRIFT_NEAR_PLANES;
    const rebased = !this.#hasOrigin || lengthOf(relativeTo(this.origin, eye)) > drift * camera.near;
    if (rebased) this.origin = eye;
    this.#hasOrigin = true;
    const { origin } = this;

    const { materials, cameOrWent } = this.#updateInstances(eye, settings, isLoading);
    const emittersChanged = this.#emitters.update(origin);
    this.materials.upload();

    if (lights.hasEdits || surroundings.hasEdits) surroundings.expose(lights.all);
    const { preExposure } = this;
    const { keyLights, lightLookup, alphaTests, alphaMethod } = settings;
    const rewritesAll = this.#settings
      .addAll([origin, preExposure, keyLights, lightLookup, alphaTests, alphaMethod])
      .changed();
    const lightsChanged = lights.update({ origin, eye, preExposure, rewritesAll }, settings) || emittersChanged;
    const counts = { emitterCount: this.#emitters.count, alphaTests, ...lights.order };
    const around = surroundings.update(origin, counts, lightsChanged);
    this.#opacities.update(() => this.bindings, alphaMethod);

    const regions = this.#dirtyRegions.take(eye);
    const isRepainted = [...materials].some(({ lists }) => lists.size > 0);
    const sources = lightsChanged || around.anything;
    const anything = sources || isRepainted || cameOrWent || regions.length > 0;
    if (anything || this.changes.anything) this.#changes.write(0, changesUniform(regions, lights.changeRate, origin));
    this.#changes.upload();
    this.changes = { regions, materials, lights: lightsChanged || around.sky, cameOrWent, rebased, sources, anything };
  }

  /** Downloads and compiles what poses meshes. No deformable geometry may be added before that. */
  *prepareToDeform(): Steps<PoseTriangles> {
    const { device } = this.#graph;
    const { DeformableMeshes, compilePosing, poseTriangles } = yield* this.downloads.wait(DEFORMING);
    yield* compilePosing(device);
    this.geometries.deformables ??= new DeformableMeshes(device, this.accelerator, this.#scheduler);
    return poseTriangles;
  }

  /** The GPU times of the last update's passes. */
  async times(): Promise<PassTime[]> {
    return this.#hasRefitted ? this.#graph.times() : [];
  }

  dispose(): void {
    for (const store of [...this.#sizedStores, this.#opacities]) store.dispose();
  }

  get #sizedStores(): { bytes: number; dispose(): void }[] {
    const { accelerator, geometries, materials, lights, surroundings } = this;
    return [
      accelerator,
      geometries.attributes,
      ...(geometries.deformables ? [geometries.deformables] : []),
      this.#graph,
      materials,
      lights,
      surroundings,
      this.#emitters,
      this.#changes,
    ];
  }

  #updateInstances(
    eye: Vector,
    settings: WorldSettings,
    isLoading: boolean,
  ): { materials: ReadonlySet<Material>; cameOrWent: boolean } {
    const { accelerator, geometries, instances } = this;
    const { deformables } = geometries;
    instances.culling.look(eye, settings);
    instances.resolve();
    const replacedMesh = deformables?.update((geometry, rate, hasNewMesh) => {
      if (hasNewMesh) this.#opacities.followGeometry(geometry);
      for (const instance of geometry.instances) {
        if (hasNewMesh) instances.rewrite(instance);
        if (rate > 0) instances.markDirty(instance, rate);
      }
    });
    geometries.updateHeightFields((geometry, patch) => {
      for (const instance of geometry.instances) instances.markDirty(instance, NEW_PATCH_RATE, patch);
    });
    this.materials.constants.HAS_SECOND_MAPS ||= geometries.hasSecondAttributes;
    const materials = this.#updateMaterials(settings);
    instances.place(isLoading);
    if (instances.count > settings.instanceBudget) this.#clusterImpostors ??= this.#requestClusters();
    this.#clusterImpostors?.dropOutdated(settings.instanceBudget);
    const culled = instances.culling.advance(instances.count);
    this.#clusterImpostors?.update(settings.instanceBudget);
    // An impostor leaves in the frame in which its copies come back.
    instances.resolve();

    if (replacedMesh) accelerator.removeMesh(replacedMesh);
    geometries.freeRemoved();
    const arrived = accelerator.commit(this.origin, eye);
    const graph = this.#graph;
    this.#hasRefitted = accelerator.refit(graph, deformables?.pose(graph, geometries.attributes.texture) ?? []);
    graph.timing = settings.timing;
    if (this.#hasRefitted) graph.submit();
    const { error: cause } = accelerator;
    if (cause) {
      const error = new Error(`Some instances are drawn but not traced: ${cause.message}`, { cause });
      this.#warnings.report('limit', error, 'instances');
    }
    return { materials, cameOrWent: culled || arrived };
  }

  #requestClusters(): ClusterImpostors | undefined {
    const { accelerator, geometries, instances } = this;
    const stores = { accelerator, geometries, instances, scheduler: this.#scheduler, warnings: this.#warnings };
    const code = this.downloads.request(CLUSTERS);
    return code && new code.ClusterImpostors(stores);
  }

  /** Returns the materials whose records are new or differ. */
  #updateMaterials({ atlasMegabytes, reference }: WorldSettings): ReadonlySet<Material> {
    const { instances } = this;
    const { refreshed, edited, retested } = this.materials.update(this.origin, atlasMegabytes * 2 ** 20, reference);
    for (const material of refreshed) {
      this.#emitters.followMaterial(material);
      this.#opacities.followMaterial(material);
    }
    for (const list of retested) for (const instance of list.instances) instances.rewrite(instance);
    for (const list of new Set([...edited].flatMap(({ lists }) => [...lists.keys()]))) {
      for (const instance of list.instances) instances.markDirty(instance, EDITED_MATERIAL_RATE);
    }
    return refreshed;
  }
}
