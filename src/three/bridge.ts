import { type Camera, type Object3D, type Scene, type WebGPURenderer } from 'three/webgpu';
import {
  type Engine,
  type FramePlan,
  type LitFrame,
  type Query,
  type Raster,
  type Settings,
  type Size,
} from '../engine/index.js';
import { nextTask, type Steps } from '../util/scheduler.js';
import { Warnings, type WarningListener } from '../util/warnings.js';
import { asInFrame, deviceOf, hasDrawn } from './internals/backend.js';
import { REHEARSED_MESHES } from './internals/draw-cache.js';
import { sparingNestedRenders } from './internals/nested-renders.js';
import { asPrepared, nothing, withOverrides } from './internals/overrides.js';
import { compileDraws, listPass, runInSlices, type ListedDraw, type Pass } from './internals/precompile.js';
import { materialsOf, mayHideCatcher } from './materials/kinds.js';
import { skyGainOf } from './materials/own-sky.js';
import { EngineCamera } from './raster/engine-camera.js';
import type { GBufferSource } from './raster/gbuffer-nodes.js';
import { PictureCheck } from './raster/picture-check.js';
import { PrePass } from './raster/pre-pass.js';
import { TracedLighting } from './raster/traced-lighting.js';
import type { UberPass, Ubershaders } from './raster/ubershaders.js';
import { resultOf, type RayResult } from './ray-casts.js';
import { MeshProxy } from './sync/meshes/mesh-proxy.js';
import { SceneSync } from './sync/scene-sync.js';

/** A scene that changes all the time is never quite in the engine: loading ends after this many rounds regardless. */
const MAX_LOADING_ROUNDS = 7;
/** A load meets this many objects in one task, or a quarter as many as it knows if that is more. */
const OBJECTS_PER_TASK = 256;
/** Likewise for the meshes that get their geometries, and later their instances. */
const BACKLOG_PER_TASK = 512;
/** The shaders that only later edits need are built after this many frames, so that they delay no load. */
const FRAMES_BEFORE_UBERSHADERS = 60;

/** What is lit, which may change from one frame to the next, and who else reads its G-buffer. */
export interface Subject {
  readonly scene: Scene;
  readonly camera: Camera;
  readonly gbuffer: Pick<GBufferSource, 'show'>;
  /** The pass that draws the picture, if it is drawn frame after frame. */
  readonly livePass?: UberPass;
  /** The picture's size in pixels. */
  readonly size: Size;
  /** Compiles the pass that draws the picture. */
  compileAsync(renderer: WebGPURenderer): Promise<void>;
  /** Returns the steps of that pass's rehearsal, if it has one. */
  rehearse?(): Generator<void, void>;
  /** Lists the draw that presents its picture, if there is one. */
  listPresenting?(): ListedDraw[];
}

/** A task that runs `work` when its turn comes. */
function* taskOf(work: () => void): Steps {
  yield work();
}

/** The engine of each RTGI that has a device, for the helpers to read back from. */
export const engines = new WeakMap<object, Engine>();

/** Joins three to the engine: the scene and its G-buffer go in, and light comes back to its materials. */
export class Bridge<Kind extends Engine = Engine> {
  readonly engine: Kind;
  readonly materialLighting: TracedLighting;
  /** Whether the load has got so far that drawing the beauty pass builds no material's shader. */
  hasMaterialShaders = false;
  /** Whether the application has drawn a frame since the load began. */
  isWatched = false;
  readonly #renderer: WebGPURenderer;
  readonly #subject: Subject;
  readonly #settings: () => Settings;
  readonly #sync: SceneSync;
  readonly #pictureCheck: PictureCheck;
  readonly #camera = new EngineCamera();
  readonly #opaque: PrePass;
  readonly #glass: PrePass;
  readonly #catchers: PrePass;
  readonly #disposal = new AbortController();
  /** Whether the scene is being read or drawn, during which the application's callbacks may ask for `converged`. */
  #isBusy = false;
  #litFrames = 0;
  #ubershaders: Ubershaders | undefined;

  constructor(
    renderer: WebGPURenderer,
    device: GPUDevice,
    subject: Subject,
    settings: () => Settings,
    onWarning: WarningListener,
    EngineKind: new (device: GPUDevice, warnings: Warnings) => Kind,
  ) {
    this.#renderer = renderer;
    this.#subject = subject;
    this.#settings = settings;
    this.engine = new EngineKind(device, new Warnings(onWarning));
    this.#sync = new SceneSync(renderer, this.engine);
    this.materialLighting = new TracedLighting(renderer.lighting, {
      castsShadows: (light) => this.#sync.proxies.get(light)?.settings.castShadows ?? true,
      skyGainOf: (material) => skyGainOf(material, this.#sync.materials.setting.sky),
      depth: this.#camera.depth,
      warn: (error) => this.engine.warnings.report('limit', error),
    });
    this.#pictureCheck = new PictureCheck(renderer);
    this.#opaque = new PrePass(renderer, 'opaque', this.#sync, this.materialLighting);
    this.#glass = new PrePass(renderer, 'glass', this.#sync, this.materialLighting);
    this.#catchers = new PrePass(renderer, 'catchers', this.#sync, this.materialLighting);
  }

  /** Whether another frame would show nothing new. If the last one had settled, it looks for edits made since. */
  get converged(): boolean {
    const { engine } = this;
    if (!engine.converged || this.#isBusy) return engine.converged;
    this.#exclusively(() => {
      this.#readScene(false);
      if (this.#pictureChanged()) engine.restartPicture();
    });
    return engine.converged;
  }

  /**
   * Brings the scene as it is into the engine. Its maps, its BVHs and all shaders are made side by side. If frames are
   * being drawn meanwhile, it ends once they can be lit at all, and the rest of the light follows.
   */
  async load(onGeometryLoaded: () => void): Promise<void> {
    this.hasMaterialShaders = this.isWatched = false;
    this.hide();
    // These go ahead of all other shaders. Were the scene to need one first, the page would stall for its compile.
    const worldCompiled = this.engine.compileWorld();
    // A failure is thrown below.
    worldCompiled.catch(() => {});
    await nextTask();
    if (this.#isDisposed) return;
    this.engine.scheduler.start('update', this.#sync.materials.textures.uploadMaps(this.#subject.scene));
    // Each first step runs cold code over the whole scene, so each has a task to itself.
    for (let isTraversed = false; !isTraversed;) {
      const [{ scene, camera }, mostNew] = [
        this.#withMatrices(),
        Math.max(OBJECTS_PER_TASK, this.#sync.proxies.size / 4),
      ];
      isTraversed = this.#exclusively(() => this.#sync.traverse(scene, camera, this.#settings(), mostNew));
      await nextTask();
      if (this.#isDisposed) return;
    }
    const { backlog, proxies } = this.#sync;
    if (proxies.size > BACKLOG_PER_TASK) backlog.hold();
    try {
      await this.#loadTraversed(worldCompiled, onGeometryLoaded);
    } finally {
      backlog.release();
    }
  }

  async #loadTraversed(worldCompiled: Promise<void>, onGeometryLoaded: () => void): Promise<void> {
    this.#exclusively(() => this.#readScene(true));
    await nextTask();
    await this.#workOffBacklog(nothing);
    if (this.#isDisposed) return;
    const plan = this.#readForLoad();
    await nextTask();
    if (this.#isDisposed) return;
    const settled = this.#settle(worldCompiled);
    await Promise.all([
      worldCompiled,
      this.#compileKernels(plan),
      this.#compileMaterials(plan.size, settled),
      settled.then(onGeometryLoaded),
    ]);
    // Some of what the kernels must be able to do shows only once all is in the engine, and it may have been edited.
    // Code that is downloaded meanwhile brings kernels of its own.
    for (let downloaded = -1; !this.#isDisposed && downloaded < this.engine.downloads.endedCount;) {
      downloaded = this.engine.downloads.endedCount;
      await Promise.all([this.#compileKernels(this.#readForLoad()), this.#settle()]);
    }
  }

  /** Returns an image to show in place of the scene, if the settings ask for one. */
  render(): GPUTexture | undefined {
    return this.#inFrame(() => {
      const { scene, camera, gbuffer } = this.#subject;
      this.#readScene(true);
      const hasChanged = this.#pictureChanged();
      const { size, preExposure } = this.#beginFrame(false);
      const [opaqueIn, glassIn, catchers] = sparingNestedRenders(this.#renderer, () =>
        this.#prePasses().map((prePass) => prePass.render(scene, camera, size, preExposure)),
      );
      const lit = this.engine.render({ ...this.#coverage(), opaque: opaqueIn, glass: glassIn, catchers, hasChanged });
      gbuffer.show(opaqueIn && { gbuffer: opaqueIn, camera, preExposure });
      this.#show(lit, { size, preExposure }, camera);
      if (opaqueIn && ++this.#litFrames === FRAMES_BEFORE_UBERSHADERS) void this.#addUbershaders();
      return lit.image;
    });
  }

  /** Lets a frame go by with no work on the GPU, if it is certain to show what the last one did. Returns whether it did. */
  tryToRest(): boolean {
    const rests = this.engine.canRest && this.#pictureCheck.seesEveryInput && this.converged;
    if (rests) this.engine.rest();
    return rests;
  }

  /** Runs `draw`, which draws the beauty pass of a lit frame. */
  aroundDraw(draw: () => void): void {
    this.#inFrame(() => asPrepared(this.#subject.scene, () => this.#pictureCheck.watch(draw)));
    this.#ubershaders?.endFrame();
  }

  /** Until the next `render`, materials are lit as three alone would light them. */
  hide(): void {
    this.materialLighting.show(undefined);
    this.#subject.gbuffer.show(undefined);
  }

  /** Brings the engine up to date while no frames are lit. */
  async catchUp(): Promise<void> {
    this.#readForLoad();
    await this.#settle();
    this.engine.reset();
  }

  async castRays(queries: readonly Query[]): Promise<RayResult[]> {
    const answers = await this.engine.castRays(queries);
    return answers.map((answer, i) =>
      resultOf(queries[i], answer, (handle) => this.#sync.materials.byHandle.get(handle)!),
    );
  }

  /** Whether a mesh is taken for a part of the sky, and so is in neither the G-buffer nor the BVH. */
  isSky(object: Object3D): boolean {
    const proxy = this.#sync.proxies.get(object);
    return proxy instanceof MeshProxy && proxy.isSkyDome;
  }

  dispose(): void {
    this.#disposal.abort();
    this.hide();
    this.#ubershaders?.dispose();
    for (const owned of [this.#sync, this.engine, this.materialLighting, this.#opaque, this.#glass, this.#catchers])
      owned.dispose();
  }

  get #isDisposed(): boolean {
    return this.#disposal.signal.aborted;
  }

  /** Whether frames are being drawn with three's own shaders while ours are built. */
  get #isDrawnPlain(): boolean {
    return this.isWatched && !this.#isDisposed && hasDrawn(this.#renderer, this.#subject.scene);
  }

  #readForLoad(): FramePlan {
    return this.#exclusively(() => {
      this.#readScene(true);
      return this.#beginFrame(true);
    });
  }

  /** Waits for the work that reading the scene has started and reads it again, until that starts no more. */
  async #settle(worldCompiled?: Promise<void>): Promise<void> {
    const { scheduler } = this.engine;
    for (let round = 0; round < MAX_LOADING_ROUNDS && (scheduler.pending || this.#sync.isStale); round++) {
      await Promise.all([scheduler.settle(), worldCompiled]);
      // With many meshes, the end of the builds and the reading are each a long task.
      await nextTask();
      await this.#workOffBacklog(() => this.#readForLoad());
      if (this.#isDisposed) return;
      this.#readForLoad();
      if (scheduler.pending) await nextTask();
    }
  }

  /** Each task does a share of the meshes' waiting work, and then calls `after`. */
  async #workOffBacklog(after: () => unknown): Promise<void> {
    const { backlog, proxies } = this.#sync;
    while (backlog.size > 0 && !this.#isDisposed) {
      this.#exclusively(() => backlog.workOff(Math.max(BACKLOG_PER_TASK, proxies.size / 4)));
      after();
      await nextTask();
    }
  }

  /** Materials get their textures of light at once, so that the first lit frame need not bind them to every mesh. */
  async #compileKernels(plan: FramePlan): Promise<void> {
    const [opaque, glass, catchers] = this.#prePasses().map((prePass) => prePass.allocate(plan.size));
    const empty = this.engine.compile({ ...this.#coverage(), opaque, glass, catchers }, this.isWatched);
    this.#show(empty, plan, undefined);
    // A failure is thrown below, or else by the frame that asks for the kernel.
    empty.compiled.catch(() => {});
    await empty.canLight;
    if (!this.isWatched) await empty.compiled;
  }

  #show(lit: LitFrame, { size, preExposure }: FramePlan, camera: Camera | undefined): void {
    this.materialLighting.show(
      lit.opaque && {
        camera,
        preExposure,
        isScaled: size[0] < this.#subject.size[0],
        keyLights: lit.keyLights.map((handle) => this.#sync.lights.get(handle)!.object),
        hasMappedSun: lit.hasMappedSun ?? false,
        isUnchanged: (material) => camera !== undefined && this.#opaque.foundUnchanged(material),
        opaque: { light: lit.opaque, geometry: this.#opaque.geometryTexture },
        glass: lit.glass && { light: lit.glass, geometry: this.#glass.geometryTexture },
        refraction: lit.refraction,
        inner: lit.inner,
        catchers: lit.catchers,
      },
    );
  }

  /** A BVH takes longer in its workers than a shader in the driver, so this waits until the triangles have been read. */
  async #compileMaterials(size: Size, settled: Promise<void>): Promise<void> {
    const { scheduler } = this.engine;
    await Promise.race([settled, new Promise<void>((resolve) => scheduler.start('update', taskOf(resolve)))]);
    await runInSlices(compileDraws(this.#renderer, this.#listDraws(size)), this.#disposal.signal);
    if (this.#sync.contents.lit.size > REHEARSED_MESHES && this.#isDrawnPlain) await this.#rehearse(size);
    this.hasMaterialShaders = true;
  }

  *#listDraws(size: Size): Generator<ListedDraw, void> {
    const [renderer, subject] = [this.#renderer, this.#subject];
    const list = (pass: Pass): ListedDraw[] => asInFrame(renderer, () => listPass(renderer, pass));
    yield* list(() => this.#withShadowMapsAsSet(() => subject.compileAsync(renderer)));
    for (const prePass of this.#prePasses()) yield* list(() => prePass.render(subject.scene, subject.camera, size, 1));
    if (this.#isDrawnPlain) yield* subject.listPresenting?.() ?? [];
  }

  async #rehearse(size: Size): Promise<void> {
    const { scene, camera } = this.#subject;
    const prePasses = this.#prePasses().map((prePass) => prePass.rehearse(scene, camera, size));
    for (const steps of [...prePasses, this.#subject.rehearse?.()]) {
      do await nextTask();
      while (
        steps &&
        !this.#isDisposed &&
        !this.#exclusively(() => asInFrame(this.#renderer, () => steps.next().done))
      );
    }
  }

  /** They pay only where frames are watched as they come, and are quick. */
  async #addUbershaders(): Promise<void> {
    const [renderer, subject] = [this.#renderer, this.#subject];
    if (!subject.livePass || !renderer.frameAutoUpdate || deviceOf(renderer)!.adapterInfo?.isFallbackAdapter) return;
    try {
      const { Ubershaders } = await import('./raster/ubershaders.js');
      if (!this.#isDisposed)
        this.#ubershaders = new Ubershaders(renderer, subject, [this.#opaque, this.#glass, subject.livePass]);
    } catch (cause) {
      const message = `A new material will stall its first frame for longer: ${String(cause)}`;
      if (!this.#isDisposed) this.engine.warnings.report('limit', new Error(message, { cause }));
    }
  }

  /** Returns the subject, with its world matrices up to date. */
  #withMatrices(): Subject {
    const { scene, camera } = this.#subject;
    if (scene.matrixWorldAutoUpdate) scene.updateMatrixWorld();
    if (!camera.parent && camera.matrixWorldAutoUpdate) camera.updateMatrixWorld();
    return this.#subject;
  }

  #readScene(isFrame: boolean): void {
    const { scene, camera } = this.#withMatrices();
    this.#sync.update(scene, camera, this.#settings(), isFrame);
  }

  /** Whether the picture differs in a way that the engine has not heard of. The path tracer draws no raster. */
  #pictureChanged(): boolean {
    if (this.#pictureCheck.viewChanged(this.#subject.camera, this.#subject.size)) return true;
    const root = this.#sync.proxies.get(this.#subject.scene)!;
    return !this.engine.hasEdits && !this.#settings().reference && this.#pictureCheck.sceneChanged(root);
  }

  #beginFrame(isLoading: boolean): FramePlan {
    const camera = this.#camera.describe(this.#subject.camera, this.engine.bounds);
    return this.engine.beginFrame({ camera, pictureSize: this.#subject.size, settings: this.#settings() }, isLoading);
  }

  #prePasses(): PrePass[] {
    if (this.#settings().reference) return [];
    const { glass, coated, catchers } = this.#sync.contents;
    this.#glass.drawsCoats = coated.size > 0 && this.engine.tracesCoats(this.#settings());
    if (catchers.size > 0 && [...glass].some(({ object }) => materialsOf(object).some(mayHideCatcher)))
      return [this.#opaque, this.#glass, this.#catchers];
    return glass.size > 0 || this.#glass.drawsCoats ? [this.#opaque, this.#glass] : [this.#opaque];
  }

  #coverage(): Raster {
    const { untraced, hidden, envMaps } = this.#sync.contents;
    // The G-buffer does not say how a material's own environment lights it, so rays must find that in the world.
    return {
      hasUntraced: untraced.size > 0,
      hasHidden: hidden.size + envMaps.size > 0,
      hasStackedGlass: this.#sync.contents.glass.size > 1,
    };
  }

  #withShadowMapsAsSet<Result>(work: () => Result): Result {
    return this.#settings().shadowMaps ? work() : withOverrides(this.#renderer.shadowMap, { enabled: false }, work);
  }

  #inFrame<Result>(work: () => Result): Result {
    return this.#exclusively(() => (this.#ubershaders ? this.#ubershaders.around(work) : work()));
  }

  #exclusively<Result>(work: () => Result): Result {
    this.#isBusy = true;
    try {
      return this.#withShadowMapsAsSet(work);
    } finally {
      this.#isBusy = false;
    }
  }
}
