import { error, EventDispatcher, NoToneMapping } from 'three/webgpu';
import type { Camera, Node, Scene, WebGPURenderer } from 'three/webgpu';
import { Engine, hasCoreFeatures, resolveSettings, watchDevice, type Settings } from '../engine/index.js';
import { isRecord } from '../util/rules.js';
import type { ViewCamera } from './raster/antialiasing.js';
import { deviceOf, hasDrawn, trustCoreFeatures } from './internals/backend.js';
import { hasListeners } from './internals/events.js';
import { AfterFrame } from './after-frame.js';
import { Bridge, engines } from './bridge.js';
import type { GBufferNodes } from './raster/gbuffer-nodes.js';
import { describeRay, type RayQuery, type RayResult } from './ray-casts.js';
import { BeautyPass } from './raster/beauty-pass.js';
import { frozenView } from './stills/frozen-view.js';
import type { StillOptions } from './stills/options.js';
import type { Still } from './stills/still.js';

/** Any of the settings. `undefined` gives one back to its preset. */
export type RTGIOptions = Partial<Settings>;

/** What the last frame cost. */
export interface RTGIStats {
  /** Our passes on the GPU, in order. Empty without the `timing` option or timestamp queries. */
  passes: { name: string; ms: number }[];
  /** The sum of `passes`. three's own rasterising is not in it. */
  lightingMs: number;
  /** Main-thread time for following the scene, the pre-pass and our passes. */
  cpuMs: number;
  /** Probe, diffuse and reflection rays. The shadow rays of pixels and hits are not counted. */
  rays: number;
  /** The same by kind, and those that ran out of steps and were left dark. */
  raysByKind: { probe: number; diffuse: number; reflection: number; dropped: number };
  /** Our buffers and textures, without three's render targets. */
  memoryBytes: number;
  /** What `targetMs` has chosen: from 0, which is all that the options ask for, to 10, which traces as little as `lowest`. */
  qualityLevel: number;
}

/** The events of an {@link RTGI}, for `addEventListener`. */
export interface RTGIEventMap {
  /**
   * For a page that draws only on demand: another frame would show more, since the scene has loaded, an option has
   * changed or the light is still settling. It comes in an animation frame, at most once in each, so its listener can draw.
   */
  needsframe: object;
  /** While a scene loads, and while meshes that were added later do. The last one of a load has `progress` 1. */
  progress: { progress: number };
  /**
   * Something is not lit as it should be. With no listener it is logged.
   * - `'limit'`: a part of the scene is drawn but not traced, and the rest is lit.
   * - `'setting'`: a wrong setting of an object or a material is ignored, and all is lit.
   * - `'scene'`: the scene cannot be lit as it stands, and is drawn plain until it is put right.
   * - `'unsupported'`, `'out-of-memory'`, `'device-lost'`: this instance lights no more, and has freed its memory.
   */
  error: { kind: 'limit' | 'setting' | 'scene' | 'unsupported' | 'out-of-memory' | 'device-lost'; error: Error };
}

type FaultKind = RTGIEventMap['error']['kind'];

const PROGRESS_INTERVAL_MS = 50;
/** The share of a load that is said to be geometry. Shaders compile meanwhile, and tell nothing of their progress. */
const GEOMETRY_SHARE = 0.9;

function checkScene(scene: Scene): Scene {
  if (!scene?.isScene) throw new TypeError('RTGI needs a Scene');
  return scene;
}

function checkCamera(camera: Camera): ViewCamera {
  const hasProjection = camera?.isCamera && ('isPerspectiveCamera' in camera || 'isOrthographicCamera' in camera);
  if (!hasProjection) throw new TypeError('RTGI needs a PerspectiveCamera or an OrthographicCamera');
  return camera as ViewCamera;
}

/**
 * Ray-traced bounce light, reflections and shadows for a scene as it is.
 *
 * ```ts
 * const gi = new RTGI(renderer, scene, camera);
 * renderer.setAnimationLoop(() => gi.render());
 * ```
 */
export class RTGI extends EventDispatcher<RTGIEventMap> {
  readonly #renderer: WebGPURenderer;
  readonly #beautyPass: BeautyPass;
  readonly #afterFrame: AfterFrame;
  readonly #connected: Promise<void>;
  /** Aborts when this instance lights no more, which ends its stills. */
  readonly #end = new AbortController();
  #ready: Promise<void>;
  #bridge: Bridge | undefined;
  #stopWatching: (() => void) | undefined;
  #options: RTGIOptions;
  #settings: Settings;
  #state: 'loading' | 'lit' | 'plain' | 'disposed' = 'loading';
  #isEnabled = true;
  #isResting = false;
  #cpuMs = 0;
  #loads = 0;
  #progress = 1;
  #lastFault: string | undefined;

  /** Starts to load the scene in the background. Throws if an argument or an option is wrong. */
  constructor(renderer: WebGPURenderer, scene: Scene, camera: Camera, options: RTGIOptions = {}) {
    super();
    if (!renderer?.isWebGPURenderer) throw new TypeError("RTGI needs a WebGPURenderer, from 'three/webgpu'");
    this.#renderer = renderer;
    this.#options = { ...options };
    this.#settings = resolveSettings(options);
    this.#afterFrame = new AfterFrame(renderer, {
      settings: () => this.#settings,
      isActive: () => this.active,
      hasSettled: () => this.#bridge!.engine.converged,
      drawsOnDemand: () => this.#state !== 'disposed' && hasListeners(this, 'needsframe'),
      onFrameNeeded: () => this.dispatchEvent({ type: 'needsframe' }),
      onWarning: (kind, fault) => this.#report(kind, fault),
    });
    this.#beautyPass = new BeautyPass(renderer, checkScene(scene), checkCamera(camera), {
      antialias: () =>
        !(this.#isLighting && (this.#settings.debug || this.#settings.reference)) && this.#settings.antialias,
      isLit: () => this.#isLighting,
      isStill: () => this.#isLighting && this.#bridge!.engine.isStill,
      tryToRest: () => (this.#isResting = this.#tryToRest()),
      lightFrame: () => this.#lightFrame(),
      isSky: (object) => this.#bridge!.isSky(object),
      aroundDraw: (draw) => (this.#isLighting ? this.#bridge!.aroundDraw(draw) : draw()),
      finish: (picture) => this.#afterFrame.finish(picture),
      afterFrame: (seconds) => {
        this.#afterFrame.update(this.#beautyPass, seconds, this.#isResting);
        this.#isResting = false;
      },
    });
    this.#connected = this.#connect();
    this.#ready = this.#startLoad();
  }

  /**
   * Resolves when frames are lit, or when it is clear that they will not be. Until then they are drawn as three alone
   * would draw them. It rejects if the scene is wrong. A new `scene` makes a new promise.
   */
  get ready(): Promise<void> {
    return this.#ready;
  }

  /** What is lit. Another one loads as the first did, but for geometry that the two share. */
  get scene(): Scene {
    return this.#beautyPass.scene;
  }

  set scene(scene: Scene) {
    if (scene === this.scene) return;
    this.#beautyPass.scene = checkScene(scene);
    if (this.#state === 'lit' || this.#state === 'loading') this.#ready = this.#startLoad();
    this.requestFrame();
  }

  /** Perspective or orthographic. With another one, light is gathered anew. */
  get camera(): Camera {
    return this.#beautyPass.camera;
  }

  set camera(camera: Camera) {
    if (camera === this.camera) return;
    this.#beautyPass.camera = checkCamera(camera);
    this.reset();
  }

  /** While false, frames are drawn as three alone would draw them, and the lighting costs no time. */
  get enabled(): boolean {
    return this.#isEnabled;
  }

  set enabled(enabled: boolean) {
    if (!enabled) this.reset();
    this.#isEnabled = enabled;
    this.requestFrame();
  }

  /**
   * Whether frames are lit. It is false while the scene loads, while `enabled` is false, on WebGL, in a headset, and after
   * an error that stops the lighting. Frames are then drawn as three alone would draw them.
   */
  get active(): boolean {
    return this.#isLighting && this.#lastFault === undefined;
  }

  /** The lit picture, linear and with no tone mapping, for a `RenderPipeline` of your own. */
  get outputNode(): Node<'vec4'> {
    return this.#beautyPass.outputNode;
  }

  /** Depth, motion, normals and materials, for effects of your own. They cost no further pass. */
  get gbuffer(): GBufferNodes {
    return this.#beautyPass.gbuffer.nodes;
  }

  /** Every setting, as it now stands. */
  get settings(): Readonly<Settings> {
    return this.#settings;
  }

  /**
   * True once the picture has settled, and until the scene, the camera or an option is edited: it looks for edits
   * itself, so a loop may skip its frames while this is true.
   */
  get converged(): boolean {
    const hasSettled = this.#isLighting ? this.#bridge!.converged : this.#state === 'plain' || !this.#isEnabled;
    return hasSettled && this.#afterFrame.isFinished;
  }

  /** What `autoExposure` has multiplied the last frame by. It is 1 while that option is off. */
  get exposure(): number {
    return this.#afterFrame.exposure;
  }

  /** Draws a frame as `renderer.render` would: into its render target and viewport, with its clearing and tone mapping. */
  render(): void {
    if (this.#state === 'disposed') throw new Error('This RTGI has been disposed');
    if (!this.#renderer.hasInitialized()) return;
    const isConnected = this.#bridge !== undefined || this.#state === 'plain';
    // While our shaders for the materials are being built, the frames go on with three's own, if it has them.
    const waits =
      this.#state === 'loading' && !this.#bridge?.loader.hasMaterialShaders && hasDrawn(this.#renderer, this.scene);
    if (isConnected && !waits && !this.#hasManyViews) return this.#beautyPass.render();
    this.#noteUnlitFrame();
    if ('isArrayCamera' in this.camera)
      this.#bridge?.engine.warnings.report(
        'limit',
        new Error('The views of an ArrayCamera are drawn without ray-traced light'),
      );
    this.#renderer.render(this.scene, this.camera);
  }

  /** Asks for a `needsframe` event. A page that draws only on demand calls it after an edit, as often as it likes. */
  requestFrame(): void {
    this.#afterFrame.requestFrame();
  }

  /** Changes options from the next frame on. If one is wrong it throws, and none changes. */
  set(options: RTGIOptions): void {
    const before = this.#settings;
    this.#settings = resolveSettings({ ...this.#options, ...options });
    Object.assign(this.#options, options);
    const pathsOf = ({ reference, referenceSamples }: Settings): number => (reference ? referenceSamples : 0);
    if (pathsOf(this.#settings) !== pathsOf(before)) this.reset();
    const shown = (settings: Settings): string => JSON.stringify({ ...settings, timing: null, targetMs: null });
    // The picture has to settle anew. The path tracer's does not depend on the options, and its count is its weight.
    if (this.#bridge && !before.reference && shown(before) !== shown(this.#settings))
      this.#bridge.engine.restartPicture();
    this.requestFrame();
  }

  /** Forgets all gathered light. Changes to the scene and cuts of the camera need no such call. */
  reset(): void {
    if (this.#state === 'lit') this.#bridge!.engine.reset();
    this.requestFrame();
  }

  /**
   * Traces your own rays, for sound, sight lines or picking: through the scene as it was in the last frame, or as it is
   * now while frames are not lit, as when `enabled` is false. It waits for `ready`,
   * does not hold up a frame, and rejects if a ray is wrong or the scene is not lit.
   */
  async castRays(rays: readonly RayQuery[]): Promise<RayResult[]> {
    const queries = rays.map(describeRay);
    await this.#ready;
    if (this.#state === 'lit' && !this.#isLighting) await this.#bridge!.loader.catchUp();
    if (this.#state !== 'lit') throw new Error('Rays cannot be cast: the scene is not lit');
    return this.#bridge!.castRays(queries);
  }

  /**
   * Path traces a clean, anti-aliased picture from where the camera stands now. The live picture goes on meanwhile, and
   * the camera may move, but the scene should hold still. Rejects if an option or the scene is wrong, or with no WebGPU.
   */
  async still(options: StillOptions = {}): Promise<Still> {
    const [renderer, view] = [this.#renderer, frozenView(this.#beautyPass.camera)];
    // The code for stills is downloaded first, so all that they depend on is noted now.
    const [asked, canvasSize] = [isRecord(options) ? { ...options } : options, this.#beautyPass.size];
    const { toneMapping, toneMappingExposure } = renderer;
    const look = { toneMapping, exposure: this.exposure * (toneMapping === NoToneMapping ? 1 : toneMappingExposure) };
    const subject = { renderer, scene: this.scene, view, settings: this.#settings, look };
    const { planStill, takeStill } = await import('./stills/take-still.js');
    const plan = planStill(asked, view, canvasSize);
    const signal = AbortSignal.any([this.#end.signal, plan.signal ?? this.#end.signal]);
    await this.#connected;
    signal.throwIfAborted();
    return takeStill({ ...subject, onWarning: (kind, fault) => this.#report(kind, fault) }, { ...plan, signal });
  }

  /** What the last frame cost. It waits for the GPU to finish that frame, and does not hold up the next. */
  async stats(): Promise<RTGIStats> {
    const engine = this.#state === 'lit' ? this.#bridge!.engine : undefined;
    const qualityLevel = engine?.qualityLevel ?? 0;
    const { passes = [], rays = { probe: 0, diffuse: 0, reflection: 0, dropped: 0 } } = (await engine?.stats()) ?? {};
    return {
      passes,
      lightingMs: passes.reduce((sum, { ms }) => sum + ms, 0),
      cpuMs: this.#cpuMs,
      rays: rays.probe + rays.diffuse + rays.reflection,
      raysByKind: rays,
      memoryBytes: engine?.bytes ?? 0,
      qualityLevel,
    };
  }

  /** Frees all that it holds, at any moment. The scene and the renderer are left as they were. */
  dispose(): void {
    if (this.#state === 'disposed') return;
    this.#end.abort(new Error('This RTGI has been disposed'));
    this.#disconnect('disposed');
    this.#beautyPass.dispose();
    this.#afterFrame.dispose();
  }

  get #isLighting(): boolean {
    return this.#state === 'lit' && this.#isEnabled && !this.#hasManyViews;
  }

  /** A headset's eyes are other cameras than ours, and so are the parts of an ArrayCamera. */
  get #hasManyViews(): boolean {
    return this.#renderer.xr.isPresenting || 'isArrayCamera' in this.camera;
  }

  async #connect(): Promise<void> {
    await this.#renderer.init();
    const device = deviceOf(this.#renderer);
    const isCapable = device && (await hasCoreFeatures(device));
    if (this.#state === 'disposed') return;
    if (!isCapable) {
      if (device) this.#beautyPass.dropVelocity();
      const lack = device ? "This device has only WebGPU's compatibility mode" : 'WebGPU is not available';
      return this.#giveUp('unsupported', new Error(`${lack}, so the scene is drawn without ray-traced light`));
    }
    trustCoreFeatures(this.#renderer);
    this.#bridge = new Bridge(
      this.#renderer,
      device,
      this.#beautyPass,
      () => this.#settings,
      (kind, fault) => this.#report(kind, fault),
      Engine,
    );
    engines.set(this, this.#bridge.engine);
    this.#beautyPass.lighting = this.#bridge.materialLighting;
    this.#stopWatching = watchDevice(device, (kind, fault) => this.#giveUp(kind, fault));
    this.requestFrame();
  }

  #disconnect(state: 'plain' | 'disposed'): void {
    this.#state = state;
    this.#stopWatching?.();
    this.#afterFrame.stopRefining();
    this.#bridge?.dispose();
    this.#bridge = undefined;
    engines.delete(this);
    this.#beautyPass.lighting = null;
  }

  #giveUp(kind: FaultKind, fault: Error): void {
    this.#end.abort(new Error(`There can be no still: ${fault.message}`, { cause: fault }));
    this.#disconnect('plain');
    this.#report(kind, fault);
    if (kind !== 'device-lost') this.requestFrame();
  }

  #startLoad(): Promise<void> {
    this.#state = 'loading';
    const loading = this.#load(++this.#loads);
    // Nobody has to wait for it: the error event, or the log, tells of a fault too.
    loading.catch(() => {});
    return loading;
  }

  async #load(load: number): Promise<void> {
    const isCurrent = (): boolean => load === this.#loads && this.#state === 'loading';
    let ticker: ReturnType<typeof setInterval> | undefined;
    try {
      await this.#connected;
      if (!isCurrent()) return;
      const bridge = this.#bridge!;
      this.#progress = 1;
      this.#noteProgress(0);
      const tick = (): void => {
        if (isCurrent()) this.#noteProgress(GEOMETRY_SHARE * bridge.engine.scheduler.progress);
      };
      ticker = setInterval(tick, PROGRESS_INTERVAL_MS);
      await bridge.loader.load(tick);
    } catch (fault) {
      if (!isCurrent()) return;
      if (!this.#bridge || (fault as Error).name === 'GPUPipelineError') this.#giveUp('unsupported', fault as Error);
      else this.#noteFault(fault as Error);
      throw fault;
    } finally {
      clearInterval(ticker);
      if (isCurrent()) {
        this.#state = 'lit';
        this.#noteProgress(1);
        this.requestFrame();
      }
    }
  }

  #tryToRest(): boolean {
    const start = performance.now();
    try {
      return this.#isLighting && this.#bridge!.tryToRest();
    } catch {
      // Lighting the frame meets the same fault in the scene, and reports it.
      return false;
    } finally {
      this.#cpuMs = performance.now() - start;
    }
  }

  #lightFrame(): GPUTexture | undefined {
    const bridge = this.#bridge;
    if (!bridge || !this.#isLighting) {
      this.#noteUnlitFrame();
      return undefined;
    }
    const start = performance.now();
    try {
      const image = bridge.render();
      this.#cpuMs = performance.now() - start;
      this.#lastFault = undefined;
      this.#noteProgress(bridge.engine.scheduler.progress);
      return image;
    } catch (fault) {
      // This runs inside three's frame, and a throw would leave the renderer with no tone mapping, for good.
      bridge.hide();
      if ((fault as Error).name === 'GPUPipelineError') this.#giveUp('unsupported', fault as Error);
      else this.#noteFault(fault as Error);
      return undefined;
    }
  }

  #noteUnlitFrame(): void {
    if (this.#state !== 'loading') this.#bridge?.hide();
    else if (this.#bridge) this.#bridge.loader.isWatched = true;
  }

  /** The progress never goes back, but to start another load. */
  #noteProgress(progress: number): void {
    if (progress === this.#progress || (progress < this.#progress && this.#progress < 1)) return;
    this.#progress = progress;
    this.#emit({ type: 'progress', progress });
  }

  #noteFault(fault: Error): void {
    if (fault.message !== this.#lastFault) this.#report('scene', fault);
    this.#lastFault = fault.message;
  }

  #report(kind: FaultKind, fault: Error): void {
    if (hasListeners(this, 'error')) this.#emit({ type: 'error', kind, error: fault });
    else if (kind === 'scene') error(`RTGI: ${fault.message}`, fault);
    else console.warn(`three-rtgi: ${fault.message}`);
  }

  /** A listener may throw, change the scene or dispose us, so it never runs in the middle of a frame. */
  #emit(event: ({ type: 'progress' } & RTGIEventMap['progress']) | ({ type: 'error' } & RTGIEventMap['error'])): void {
    queueMicrotask(() => this.#state !== 'disposed' && this.dispatchEvent(event as never));
  }
}
