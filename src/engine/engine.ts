import type { OutlineBox } from '../bvh/outline.js';
import type { TraceableField } from '../bvh/procedural/traced-field.js';
import { LazyModule, type Downloads } from '../gpu/downloads.js';
import { readBuffer } from '../gpu/readback.js';
import type { Size } from '../gpu/resources.js';
import type { MaterialDescription, SourceTexture } from '../materials/description.js';
import { FrameRenderer, type Compiling } from '../render/frame-renderer.js';
import type { FrameInput, FrameOutput } from '../render/frame.js';
import type { ParticleScene } from '../render/particles/description.js';
import type { Particles } from '../render/particles/particles.js';
import type { Answer, Queries, Query } from '../render/queries/queries.js';
import { positionOf, type CameraDescription } from '../render/screen/view.js';
import { Scheduler, type Steps } from '../util/scheduler.js';
import { Warnings } from '../util/warnings.js';
import type { PoseTriangles } from '../world/deform/pose-triangles.js';
import type { Pose } from '../world/deform/rig.js';
import type { Background, FogDescription, SkyDescription, Vector, VolumeDescription } from '../world/description.js';
import type { BuildListener } from '../world/geometry-store.js';
import type { Geometry, GeometrySource } from '../world/geometry.js';
import { compileWorldKernels } from '../world/kernels.js';
import type { Copies, CopyRange, Instance, InstanceDescription } from '../world/instances/instance.js';
import type { CloudDescription, LightDescription } from '../world/lights/description.js';
import type { Light } from '../world/lights/lights.js';
import { Material } from '../world/materials/material-table.js';
import { World } from '../world/world.js';
import type { Settings } from './settings.js';

/** What a frame is to show. */
export interface FrameRequest {
  camera: CameraDescription;
  /** The size of the host's picture, of which fewer pixels may be lit. */
  pictureSize: Size;
  settings: Settings;
}

/** How the host must draw the frame's G-buffer. */
export interface FramePlan {
  size: Size;
  /** Emission is multiplied by it, and the light that comes back has been. */
  preExposure: number;
}

/** What the host has drawn for a frame. */
export interface Raster extends Omit<FrameInput, 'camera' | 'size'> {
  /** Whether the picture differs from the last in a way that no handle has told of. */
  hasChanged?: boolean;
}

export interface LitFrame extends FrameOutput {
  /** The lights that have a channel of shadows to themselves, in its order. */
  keyLights: Light[];
}

/** The real-time light no longer changes visibly after this many still frames, nor the path tracer's after this many samples. */
const SETTLED_FRAMES = 96;
const SETTLED_REFERENCE_SAMPLES = 1024;
/** After this many times `historyFrames`, the history is as calm as it will ever be. */
const HISTORIES_TO_REST = 2;

const IMPOSTORS = new LazyModule('impostors', () => import('../world/impostor-source.js'));

/**
 * The one interface for hosts, on plain WebGPU: handles go in, and light comes out. A host calls a setter only when
 * something has changed. Each edit shows in the next frame, and costs what it changes.
 */
export class Engine {
  /** The host's background work runs here too, so that there is one budget and one answer to what is pending. */
  readonly scheduler = new Scheduler();
  readonly warnings: Warnings;
  /** Whether any edit has been made since the last frame began. */
  hasEdits = false;
  protected readonly device: GPUDevice;
  protected readonly world: World;
  protected readonly frames: FrameRenderer;
  #queries: Queries | undefined;
  #isDisposed = false;
  #particles: Particles | undefined;
  #frame: { camera: CameraDescription; size: Size; settings: Settings } | undefined;

  constructor(device: GPUDevice, warnings = new Warnings()) {
    this.device = device;
    this.warnings = warnings;
    this.world = new World(device, this.scheduler, warnings);
    this.frames = new FrameRenderer(device, this.world);
  }

  /** A host asks here for its own code that few scenes need, so that loading and convergence wait for it. */
  get downloads(): Downloads {
    return this.world.downloads;
  }

  get bytes(): number {
    return this.world.bytes + (this.#particles?.bytes ?? 0) + this.frames.bytes;
  }

  /** The box of all that was traced in the last frame. */
  get bounds(): World['accelerator']['bounds'] {
    return this.world.accelerator.bounds;
  }

  /** Whether the last frame showed the same scene from the same place as the one before it. */
  get isStill(): boolean {
    return this.frames.stillness.pictureFrames > 0;
  }

  /** Whether another frame would show nothing new. */
  get converged(): boolean {
    const settings = this.#frame?.settings;
    const settledFrames = settings?.reference ? SETTLED_REFERENCE_SAMPLES / settings.referenceSamples : SETTLED_FRAMES;
    return !this.hasEdits && !this.scheduler.pending && this.frames.stillness.pictureFrames >= settledFrames;
  }

  /** Whether more frames would not even lessen the noise. The path tracer's always do. */
  get canRest(): boolean {
    if (!this.#frame || this.#frame.settings.reference) return false;
    return (
      this.converged && this.frames.stillness.pictureFrames >= HISTORIES_TO_REST * this.#frame.settings.historyFrames
    );
  }

  /** From 0, which is what the settings ask for, to the cheapest that `targetMs` can choose. */
  get qualityLevel(): number {
    return this.frames.qualityController.level;
  }

  /** Whether a material has had transmission, so that rays may see the background. */
  get hasGlass(): boolean {
    return this.world.materials.constants.HAS_GLASS;
  }

  /** Whether the host is to draw clear coats into the see-through layer, where they get rays of their own. */
  tracesCoats(settings: Settings): boolean {
    return settings.traceGlass && !this.world.materials.isAlwaysPathTraced;
  }

  /** Builds a BLAS in the background. The geometry can have instances once `onBuilt` is called with no error. */
  addGeometry(source: GeometrySource, onBuilt: BuildListener): Geometry {
    return this.world.geometries.add(source, onBuilt);
  }

  addHeightField(field: TraceableField, onBuilt: BuildListener): Geometry {
    return this.world.geometries.addHeightField(field, onBuilt);
  }

  /** Turns what `reader` reads into an impostor. `error` is how far its surface may be off. */
  *asImpostor(reader: Generator<void, GeometrySource>): Steps<GeometrySource & { error: number }> {
    const { asImpostor } = yield* this.downloads.wait(IMPOSTORS);
    return yield* asImpostor(reader);
  }

  /** A task runs this before it adds a geometry that has a `deformation`. It returns what poses that geometry's triangles. */
  prepareToDeform(): Steps<PoseTriangles> {
    return this.world.prepareToDeform();
  }

  /** Builds a geometry's BLAS on this thread, and calls its `onBuilt` before it returns. */
  finishGeometry(geometry: Geometry): void {
    this.world.geometries.finish(geometry);
  }

  /** Says that a height field has other patches. */
  refreshHeightField(geometry: Geometry): void {
    this.#edited.geometries.refreshHeightField(geometry);
  }

  setPose(geometry: Geometry, pose: Pose): void {
    this.#edited.geometries.deformables!.setPose(geometry, pose);
  }

  /** Its instances must be removed, or given another geometry, before the next frame. */
  removeGeometry(geometry: Geometry): void {
    this.world.geometries.remove(geometry);
  }

  /** A material takes GPU memory only while something uses it, so it needs no removing. */
  addMaterial(description: MaterialDescription): Material {
    return new Material(description);
  }

  setMaterial(material: Material, description: MaterialDescription): void {
    this.#edited.materials.set(material, description);
  }

  /** The mean of a texture's four channels. It is white until the GPU has measured it in the background. */
  averageOf(texture: SourceTexture): ArrayLike<number> {
    const { averages } = this.world.materials.records;
    averages.request([texture]);
    averages.submit();
    return averages.of(texture).plain;
  }

  /** `world_from_object` is sixteen numbers, column-major. The array stays the host's, and may be read in any update. */
  addInstance(description: InstanceDescription, world_from_object: ArrayLike<number>): Instance {
    return this.#edited.instances.add(description, world_from_object);
  }

  setInstance(instance: Instance, description: InstanceDescription): void {
    this.#edited.instances.set(instance, description);
  }

  setTransform(instance: Instance, world_from_object: ArrayLike<number>): void {
    this.#edited.instances.setTransform(instance, world_from_object);
  }

  /** `edited` lists the only copies that differ from the last call's, where the host knows that. */
  setCopies(instance: Instance, copies: Copies, edited?: readonly CopyRange[]): void {
    this.#edited.instances.setCopies(instance, copies, edited);
  }

  removeInstance(instance: Instance): void {
    this.#edited.instances.remove(instance);
  }

  addLight(description: LightDescription): Light {
    return this.#edited.lights.add(description);
  }

  setLight(light: Light, description: LightDescription): void {
    this.#edited.lights.set(light, description);
  }

  removeLight(light: Light): void {
    this.#edited.lights.remove(light);
  }

  setClouds(clouds: CloudDescription | undefined): void {
    this.#edited.lights.setClouds(clouds);
  }

  /** A sky that `drifts` differs only as time has moved its environment, so the picture need not settle anew. */
  setSky(sky: SkyDescription, drifts = false): void {
    (drifts ? this.world : this.#edited).surroundings.setSky(sky, drifts);
  }

  setFog(fog: FogDescription | undefined): void {
    this.#edited.surroundings.setFog(fog);
  }

  /** With none, the sky shows through glass. */
  setBackground(background: Background | undefined): void {
    this.#edited.surroundings.setBackground(background);
  }

  setVolumes(volumes: readonly VolumeDescription[]): void {
    this.#edited.surroundings.setVolumes(volumes);
  }

  /** The host brings the class that stores them, so that only a page with particles downloads it. */
  setParticles(particles: ParticleScene, Store: typeof Particles): void {
    this.frames.particles = this.#particles ??= new Store(this.device);
    this.#particles.set(particles, this.#edited);
  }

  /**
   * The first half of a frame: applies the results of background work and all edits. While it `isLoading`, nobody
   * sees the frame, and new instances may take a few such calls to enter the TLAS.
   */
  beginFrame({ camera, pictureSize, settings: asked }: FrameRequest, isLoading = false): FramePlan {
    const { world, frames } = this;
    const settings = frames.qualityController.afford(asked, pictureSize[0] * pictureSize[1]);
    const size = this.litSize(pictureSize, settings);
    const { preExposure } = world;
    this.scheduler.step();
    world.update({ position: positionOf(camera), near: camera.near }, settings, isLoading);
    this.#particles?.update(world);
    if (world.preExposure !== preExposure) frames.reset();
    this.hasEdits = false;
    this.#frame = { camera, size, settings };
    return { size, preExposure: world.preExposure };
  }

  /** The second half of a frame: submits the passes that light what the host has drawn. */
  render({ hasChanged, ...raster }: Raster): LitFrame {
    const { camera, size, settings } = this.#frame!;
    const { lights } = this.world;
    if (hasChanged) this.restartPicture();
    return {
      ...this.frames.render({ ...raster, camera, size }, settings),
      keyLights: lights.handles.slice(0, lights.order.keyLightCount),
    };
  }

  /**
   * In place of `render`: compiles in the background the shaders that it would need. From then on no frame waits for a
   * compile, and one that lacks a shader does without. It returns the textures that the first frame will fill.
   * If the host `isDrawing` frames meanwhile, the time to the first of their light counts most.
   */
  compile(raster: Raster, isDrawing = false): LitFrame & Compiling {
    const { camera, size, settings } = this.#frame!;
    return { ...this.frames.compile({ ...raster, camera, size }, settings, isDrawing), keyLights: [] };
  }

  /** Compiles the small kernels that bring textures and skies into the world, which no frame can do without. */
  compileWorld(): Promise<void> {
    return compileWorldKernels(this.device);
  }

  /** In place of both halves of a frame, when the host shows the last picture again. */
  rest(): void {
    this.frames.rest();
  }

  /** Makes the picture settle anew from the next frame on. The light that has been gathered stays. */
  restartPicture(): void {
    this.frames.stillness.restartPicture();
  }

  /** Forgets all gathered light. */
  reset(): void {
    this.frames.reset();
  }

  /** Traces the host's own rays through the world of the last `beginFrame`. */
  async castRays(queries: readonly Query[]): Promise<Answer[]> {
    const { Queries } = await import('../render/queries/queries.js');
    if (this.#isDisposed) throw new Error('Rays cannot be cast: the scene is not lit');
    return (this.#queries ??= new Queries(this.device, this.world)).cast(queries);
  }

  stats(): ReturnType<FrameRenderer['stats']> {
    return this.frames.stats();
  }

  /** Reads back the last frame's probes. Their places are relative to `origin`, and their light is pre-exposed. */
  async readProbes(): Promise<{ probes: Float32Array[]; origin: Vector; preExposure: number }> {
    const { readProbes } = await import('../render/debug/probe-list.js');
    const { origin, preExposure } = this.world;
    return { probes: await readProbes(this.device, () => this.frames.volume), origin, preExposure };
  }

  /** Reads back the boxes that lie `depth` levels under the root of the BVH, relative to `origin`. */
  async readBoxes(depth: number, maxCount: number): Promise<{ boxes: OutlineBox[]; origin: Vector }> {
    const { origin, accelerator } = this.world;
    const [{ decodeBvhBoxes }, records] = await Promise.all([
      import('../bvh/outline.js'),
      readBuffer(this.device, accelerator.bindings.bvhNodes),
    ]);
    return { boxes: decodeBvhBoxes(records, depth, maxCount), origin };
  }

  dispose(): void {
    this.#isDisposed = true;
    for (const owned of [this.scheduler, this.frames, this.#queries, this.world, this.#particles]) owned?.dispose();
  }

  /** How many pixels of a picture are lit. */
  protected litSize([width, height]: Size, settings: Settings): Size {
    const scale = settings.reference ? 1 : Math.min(1, Math.sqrt(this.frames.maxPixels(settings) / (width * height)));
    return [Math.max(1, Math.floor(width * scale)), Math.max(1, Math.floor(height * scale))];
  }

  /** The world, for a setter to edit. */
  get #edited(): World {
    this.hasEdits = true;
    return this.world;
  }
}
