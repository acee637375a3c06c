import { error, RenderPipeline, type Camera, type Node, type Scene, type WebGPURenderer } from 'three/webgpu';
import { resolveSettings, type Settings } from '../settings.js';
import { deviceOf } from './backend.js';
import { Bridge } from './bridge.js';
import { Picture } from './picture.js';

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
}

/** Still frames after which the real-time light, and the path tracer's, no longer change visibly. */
const SETTLED_FRAMES = 96;
const SETTLED_REFERENCE_FRAMES = 1024;

/**
 * Ray-traced bounce light, reflections and shadows for a scene as it is.
 *
 * ```ts
 * const gi = new RTGI(renderer, scene, camera);
 * renderer.setAnimationLoop(() => gi.render());
 * ```
 */
export class RTGI {
  /** Resolves when frames are lit. Until then they are drawn as three alone would draw them. */
  readonly ready: Promise<void>;
  readonly #renderer: WebGPURenderer;
  readonly #picture: Picture;
  #pipeline: RenderPipeline | undefined;
  #bridge: Bridge | undefined;
  #options: RTGIOptions;
  #settings: Settings;
  #state: 'loading' | 'lit' | 'plain' | 'disposed' = 'loading';
  #cpuMs = 0;
  #lastFault: string | undefined;

  constructor(renderer: WebGPURenderer, scene: Scene, camera: Camera, options: RTGIOptions = {}) {
    if (!renderer?.isWebGPURenderer) throw new TypeError("RTGI needs a WebGPURenderer, from 'three/webgpu'");
    this.#renderer = renderer;
    this.#options = { ...options };
    this.#settings = resolveSettings(options);
    const wantsAntialiasing = (): boolean =>
      this.#settings.antialias && !this.#settings.debug && !this.#settings.reference;
    this.#picture = new Picture(scene, camera, wantsAntialiasing, () => this.#lightFrame());
    this.ready = this.#load(scene, camera);
  }

  /** The lit picture, linear and with no tone mapping, for a `RenderPipeline` of your own. */
  get outputNode(): Node<'vec4'> {
    return this.#picture.outputNode;
  }

  /** Every setting, as it now stands. */
  get settings(): Readonly<Settings> {
    return this.#settings;
  }

  /** True once the scene and the camera have stood still for long enough that the picture has settled. */
  get converged(): boolean {
    if (this.#state !== 'lit' || this.#bridge!.pending) return this.#state === 'plain';
    return (
      this.#bridge!.lighting.stillness.pictureFrames >=
      (this.#settings.reference ? SETTLED_REFERENCE_FRAMES : SETTLED_FRAMES)
    );
  }

  /** Draws a frame, with the renderer's tone mapping. */
  render(): void {
    if (this.#state === 'disposed') throw new Error('This RTGI has been disposed');
    if (this.#renderer.hasInitialized())
      (this.#pipeline ??= new RenderPipeline(this.#renderer, this.outputNode)).render();
  }

  /** Changes options from the next frame on. If one is wrong it throws, and none changes. */
  set(options: RTGIOptions): void {
    const before = this.#settings;
    this.#settings = resolveSettings({ ...this.#options, ...options });
    Object.assign(this.#options, options);
    if (this.#settings.reference !== before.reference) this.reset();
  }

  /** Forgets all gathered light. Changes to the scene and cuts of the camera need no such call. */
  reset(): void {
    if (this.#state === 'lit') this.#bridge!.lighting.reset();
  }

  async stats(): Promise<RTGIStats> {
    const lighting = this.#state === 'lit' ? this.#bridge!.lighting : undefined;
    const { passes = [], rays = { probe: 0, diffuse: 0, reflection: 0, dropped: 0 } } = (await lighting?.stats()) ?? {};
    return {
      passes,
      lightingMs: passes.reduce((sum, { ms }) => sum + ms, 0),
      cpuMs: this.#cpuMs,
      rays: rays.probe + rays.diffuse + rays.reflection,
      raysByKind: rays,
      memoryBytes: lighting?.bytes ?? 0,
    };
  }

  /** Frees all that it holds, at any moment. The scene and the renderer are left as they were. */
  dispose(): void {
    if (this.#state === 'disposed') return;
    this.#state = 'disposed';
    this.#bridge?.dispose();
    this.#pipeline?.dispose();
    this.#picture.dispose();
  }

  async #load(scene: Scene, camera: Camera): Promise<void> {
    await this.#renderer.init();
    if (this.#state !== 'loading') return;
    const device = deviceOf(this.#renderer);
    if (!device) {
      console.warn('three-rtgi: WebGPU is not available, so the scene is drawn without ray-traced light.');
      this.#state = 'plain';
      return;
    }
    this.#bridge = new Bridge(this.#renderer, device, scene, camera);
    this.#picture.lighting = this.#bridge.materialLighting;
    await this.#bridge.load(() => this.#settings);
    if (this.#state === 'loading') this.#state = 'lit';
  }

  #lightFrame(): GPUTexture | undefined {
    if (this.#state !== 'lit') return undefined;
    const start = performance.now();
    try {
      const image = this.#bridge!.render(this.#settings);
      this.#cpuMs = performance.now() - start;
      this.#lastFault = undefined;
      return image;
    } catch (fault) {
      // This runs inside three's frame, and a throw would leave the renderer with no tone mapping, for good.
      const { message } = fault as Error;
      if (message !== this.#lastFault) error(`RTGI: ${message}`, fault);
      this.#lastFault = message;
      this.#bridge!.materialLighting.show(undefined);
      return undefined;
    }
  }
}
