import { PerspectiveCamera, RenderTarget, Scene, type WebGPURenderer } from 'three/webgpu';
import { resolveSettings, StillEngine, type Round, type Settings, type Size } from '../../engine/index.js';
import type { WarningListener } from '../../util/warnings.js';
import { Bridge } from '../bridge.js';
import type { Subject } from '../subject.js';
import { deviceOf } from '../internals/backend.js';
import { nothing } from '../internals/overrides.js';
import type { ViewCamera } from '../raster/antialiasing.js';
import { emptyImage, putPixel, type StillImage } from './image.js';
import type { StillPlan } from './options.js';
import { faceCameras, faceSideOf, pasteFace } from './panorama.js';
import { TileCamera } from './tile-camera.js';
import { jitterOf, lensPointOf, samplingOf, tilingOf, type Span } from './tiles.js';
import { UntracedPass } from './untraced-pass.js';

type Job = StillPlan & { signal: AbortSignal };

/** The GPU is to take about this long over a band of rows. Longer is more efficient, and makes the page's frames wait. */
const BAND_MS = 12;

/** A still spares nothing that the live picture spares for speed. */
function settingsFor({ season, occludeAmbient, seed, atlasMegabytes, instanceBudget }: Settings): Settings {
  const best = resolveSettings({ quality: 'high', season, occludeAmbient, seed, targetMs: null, shadowMaps: false });
  return {
    ...best,
    atlasMegabytes: Math.max(atlasMegabytes, best.atlasMegabytes),
    instanceBudget: Math.max(instanceBudget, best.instanceBudget),
  };
}

function pasteTile(image: StillImage, rgba: Float32Array, tileWidth: number, [across, down]: [Span, Span]): void {
  for (let y = down.from; y < down.to; y++) {
    for (let x = across.from; x < across.to; x++)
      putPixel(image, y * image.width + x, rgba, 4 * ((y - down.start) * tileWidth + x - across.start));
  }
}

/** Rejects as soon as `signal` aborts, though `work` goes on. */
function unlessAborted<Result>(work: Promise<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason as Error);
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    work.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}

/**
 * Path traces stills of one scene, one at a time. It has an engine of its own, so that a live picture of the same
 * scene keeps its history, its budgets and its camera.
 */
export class StillRenderer {
  /** With no page to keep responsive, this can be raised. */
  bandMs = BAND_MS;
  readonly #renderer: WebGPURenderer;
  readonly #subject: Omit<Subject, 'camera' | 'size'> & { camera: ViewCamera; size: Size };
  readonly #bridge: Bridge<StillEngine>;
  readonly #untraced: UntracedPass;
  readonly #host = { scene: new Scene(), camera: new PerspectiveCamera(), target: new RenderTarget(1, 1) };
  #settings = resolveSettings({});
  #reading: Promise<void> | undefined;

  constructor(renderer: WebGPURenderer, scene: Scene, onWarning: WarningListener) {
    this.#renderer = renderer;
    this.#subject = {
      scene,
      camera: this.#host.camera,
      size: [1, 1],
      gbuffer: { show: nothing },
      compileAsync: () => Promise.resolve(),
    };
    this.#bridge = new Bridge(
      renderer,
      deviceOf(renderer)!,
      this.#subject,
      () => this.#settings,
      onWarning,
      StillEngine,
    );
    this.#untraced = new UntracedPass(renderer, (object) => this.#bridge.isSky(object));
  }

  /** `view` must stay as it is meanwhile. `settings` are the live picture's. */
  async render(view: ViewCamera, plan: StillPlan, settings: Settings): Promise<StillImage> {
    const job = { ...plan, signal: plan.signal ?? new AbortController().signal };
    const { width, height, onProgress = nothing } = job;
    job.signal.throwIfAborted();
    this.#settings = settingsFor(settings);
    this.#bridge.engine.setTransparent(job.transparent);
    // Where frames do not count by themselves, three would keep the last one's poses.
    if (!this.#renderer.frameAutoUpdate) this.#renderer.updateFrame(0);
    onProgress(0);
    if (!job.panorama) return this.#renderFlat(view, job, onProgress);

    const [panorama, side] = [emptyImage(width, height), faceSideOf([width, height])];
    const cameras = faceCameras(view, side);
    for (const [i, camera] of cameras.entries()) {
      const report = (share: number): void => onProgress((i + share) / cameras.length);
      await pasteFace(panorama, await this.#renderFlat(camera, { ...job, width: side, height: side }, report), i);
    }
    return panorama;
  }

  dispose(): void {
    for (const owned of [this.#bridge, this.#untraced, this.#host.target]) owned.dispose();
  }

  /** Loads the scene, or brings it up to date. A load that has failed is tried again. */
  #readScene(): Promise<void> {
    const load = (): Promise<void> => this.#bridge.loader.load(nothing);
    return (this.#reading = this.#reading?.then(() => this.#bridge.loader.catchUp(), load) ?? load());
  }

  async #renderFlat(view: ViewCamera, job: Job, report: (share: number) => void): Promise<StillImage> {
    const { width, height, samples, depthOfField, signal } = job;
    const { engine } = this.#bridge;
    const { size, tiles } = tilingOf([width, height]);
    const { rounds, supersampling, paths } = samplingOf(samples, depthOfField !== undefined);
    const tileCamera = new TileCamera(view, [width, height], job.keepsProjection);
    const image = emptyImage(width, height);
    this.#subject.camera = tileCamera.camera;
    this.#subject.size = [supersampling * size[0], supersampling * size[1]];
    await unlessAborted(this.#readScene(), signal);
    const whole = { camera: tileCamera.camera, size: [width, height] as const };
    this.#untraced.flatBackground.prepare(this.#subject.scene, tiles.length > 1 ? whole : undefined);

    for (const [index, tile] of tiles.entries()) {
      const corner = [tile[0].start, tile[1].start] as const;
      const part = [corner[0] / width, corner[1] / height, size[0] / width, size[1] / height];
      const ofTile = { corner, size, part, supersampling, paths };
      for (let round = 0; round < rounds; round++) {
        signal.throwIfAborted();
        const [dx, dy] = jitterOf(round, rounds).map((pixels) => pixels / supersampling);
        const [lensX, lensY] = lensPointOf(round, rounds).map((at) => (at * (depthOfField?.aperture ?? 0)) / 2);
        tileCamera.aim({ corner: [corner[0] + dx, corner[1] + dy], size }, [lensX, lensY], depthOfField?.focusDistance);
        const rasterised = { ...ofTile, ...this.#rasterise(part, job.transparent), rounds: round };
        await unlessAborted(engine.addRound(rasterised, this.bandMs, signal), signal);
        report((index + (round + 1) / rounds) / tiles.length);
      }
      signal.throwIfAborted();
      const rgba = await engine.readTile({ ...ofTile, rounds, hasCatchers: false }, job.denoise, signal);
      pasteTile(image, rgba, size[0], tile);
    }
    signal.throwIfAborted();
    return image;
  }

  /**
   * Draws the G-buffer and what is not traced. That is done inside another render, as it is in a live frame, since
   * three keeps the shaders of each depth of nesting apart and has compiled them for that one.
   */
  #rasterise(part: Round['part'], isTransparent: boolean): Pick<Round, 'backdrop' | 'overlay' | 'hasCatchers'> {
    const renderer = this.#renderer;
    const { scene, camera, size } = this.#subject;
    const host = this.#host;
    const [target, outputs] = [renderer.getRenderTarget(), renderer.getMRT()];
    let outcome: { layers: ReturnType<UntracedPass['render']> } | { fault: Error } | undefined;
    host.scene.onBeforeRender = (): void => {
      // A throw through three's render would leave the renderer in the middle of it.
      try {
        this.#bridge.render();
        outcome = {
          layers: this.#untraced.render(scene, camera, this.#bridge.engine.frame, { size, part }, isTransparent),
        };
      } catch (fault) {
        outcome = { fault: fault as Error };
      }
    };
    renderer.setRenderTarget(host.target);
    renderer.setMRT(null);
    renderer.render(host.scene, host.camera);
    renderer.setRenderTarget(target);
    renderer.setMRT(outputs);
    if (outcome && 'layers' in outcome) return outcome.layers;
    throw outcome?.fault ?? new Error('The still cannot be drawn: the device is lost');
  }
}
