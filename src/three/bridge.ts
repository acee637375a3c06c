import { type Camera, type Object3D, type WebGPURenderer } from 'three/webgpu';
import { type Engine, type FramePlan, type LitFrame, type Query, type Raster, type Settings } from '../engine/index.js';
import { Warnings, type WarningListener } from '../util/warnings.js';
import { deviceOf } from './internals/backend.js';
import { sparingNestedRenders } from './internals/nested-renders.js';
import { asPrepared, withOverrides } from './internals/overrides.js';
import { materialsOf, mayHideCatcher } from './materials/kinds.js';
import { skyGainOf } from './materials/own-sky.js';
import { EngineCamera } from './raster/engine-camera.js';
import { PictureCheck } from './raster/picture-check.js';
import { PrePass } from './raster/pre-pass.js';
import { TracedLighting } from './raster/traced-lighting.js';
import type { Ubershaders } from './raster/ubershaders.js';
import { resultOf, type RayResult } from './ray-casts.js';
import { SceneLoader } from './scene-loader.js';
import type { Subject } from './subject.js';
import { MeshProxy } from './sync/meshes/mesh-proxy.js';
import { SceneSync } from './sync/scene-sync.js';

/** The shaders that only later edits need are built after this many frames, so that they delay no load. */
const FRAMES_BEFORE_UBERSHADERS = 60;

/** The engine of each RTGI that has a device, for the helpers to read back from. */
export const engines = new WeakMap<object, Engine>();

/** Joins three to the engine: the scene and its G-buffer go in, and light comes back to its materials. */
export class Bridge<Kind extends Engine = Engine> {
  readonly engine: Kind;
  readonly materialLighting: TracedLighting;
  readonly loader: SceneLoader;
  readonly #renderer: WebGPURenderer;
  readonly #subject: Subject;
  readonly #settings: () => Settings;
  readonly #sync: SceneSync;
  readonly #pictureCheck: PictureCheck;
  readonly #camera = new EngineCamera();
  readonly #opaque: PrePass;
  readonly #glass: PrePass;
  readonly #catchers: PrePass;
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
    this.loader = new SceneLoader(renderer, subject, this.engine, this.#sync, {
      exclusively: (work) => this.#exclusively(work),
      withShadowMapsAsSet: (work) => this.#withShadowMapsAsSet(work),
      traverse: (mostNew) => {
        const { scene, camera } = this.#withMatrices();
        return this.#exclusively(() => this.#sync.traverse(scene, camera, settings(), mostNew));
      },
      readScene: () => this.#readScene(true),
      beginFrame: () => this.#beginFrame(true),
      prePasses: () => this.#prePasses(),
      coverage: () => this.#coverage(),
      show: (lit, plan) => this.#show(lit, plan, undefined),
      hide: () => this.hide(),
    });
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
    this.loader.dispose();
    this.hide();
    this.#ubershaders?.dispose();
    for (const owned of [this.#sync, this.engine, this.materialLighting, this.#opaque, this.#glass, this.#catchers])
      owned.dispose();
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

  /** They pay only where frames are watched as they come, and are quick. */
  async #addUbershaders(): Promise<void> {
    const [renderer, subject] = [this.#renderer, this.#subject];
    if (!subject.livePass || !renderer.frameAutoUpdate || deviceOf(renderer)!.adapterInfo?.isFallbackAdapter) return;
    try {
      const { Ubershaders } = await import('./raster/ubershaders.js');
      if (!this.loader.isDisposed)
        this.#ubershaders = new Ubershaders(renderer, subject, [this.#opaque, this.#glass, subject.livePass]);
    } catch (cause) {
      const message = `A new material will stall its first frame for longer: ${String(cause)}`;
      if (!this.loader.isDisposed) this.engine.warnings.report('limit', new Error(message, { cause }));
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
    return this.#exclusively(() => (this.#ubershaders ? this.#ubershaders.timed(work) : work()));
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
