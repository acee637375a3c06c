import { Vector2, type WebGPURenderer } from 'three/webgpu';
import { resolveSettings, type Settings } from '../engine/settings.js';
import type { RTGIOptions, StillOptions } from '../index.js';
import { throwFault } from '../node/faults.js';
import type { LinearImage } from '../node/index.js';
import { frozenView } from '../three/stills/frozen-view.js';
import { planStill } from '../three/stills/options.js';
import { StillRenderer } from '../three/stills/still-renderer.js';
import { fittingLightScale, peakOf } from '../view/light-scale.js';
import { startProgress } from './progress.js';
import { isFatal, MAX_SCALE_TRIES, type Drawing } from './session.js';
import type { Subject } from './subject.js';

/** The still that finds out whether the light fits half floats has this many pixels along its longer side, at most. */
const TRIAL_SIDE = 64;
const TRIAL_SAMPLES = 4;
const PERCENT = 100;
/** No page waits for the GPU here. Each band ends with a wait for its longest path, so fewer and longer ones are quicker. */
const BAND_MS = 50;

/** Path traces the stills of one subject, as `gi.still()` does, and keeps its BVHs from one to the next. */
export class StillSession implements Drawing {
  readonly #subject: Subject;
  readonly #stills: StillRenderer;
  readonly #settings: Settings;
  readonly #options: StillOptions & { width: number; height: number };
  #fault: Error | undefined;

  constructor(renderer: WebGPURenderer, subject: Subject, lighting: RTGIOptions, options: StillOptions) {
    const { width, height } = renderer.getSize(new Vector2());
    this.#subject = subject;
    this.#settings = resolveSettings(lighting);
    this.#options = { ...options, width, height, transparent: (subject.settings.background ?? 'sky') !== 'sky' };
    this.#stills = new StillRenderer(renderer, subject.scene, (kind, error) => {
      if (isFatal({ kind, error })) this.#fault ??= error;
    });
    this.#stills.bandMs = BAND_MS;
  }

  async load(): Promise<void> {
    await this.#draw({ width: 1, height: 1, samples: 1 });
  }

  async settle(samples: number): Promise<LinearImage> {
    const scale = await this.#fitLight();
    const progress = startProgress(PERCENT);
    let shown = 0;
    const onProgress = (share: number): void => {
      for (; shown < Math.floor(share * PERCENT); shown++) progress.advance();
    };
    const { alpha, ...image } = await this.#draw({ samples, onProgress }).finally(() => progress.end());
    if (scale !== 1) for (let i = 0; i < image.data.length; i++) image.data[i] /= scale;
    return this.#options.transparent ? { ...image, alpha } : image;
  }

  dispose(): void {
    this.#stills.dispose();
  }

  /** Emission and the background pass through half floats. Returns what the scene's light is now multiplied by. */
  async #fitLight(): Promise<number> {
    const { stage } = this.#subject;
    if (!stage) return 1;
    const { width, height } = this.#options;
    const shrunk = (side: number): number => Math.ceil(side * Math.min(1, TRIAL_SIDE / Math.max(width, height)));
    for (let tries = 0; tries < MAX_SCALE_TRIES; tries++) {
      const { data } = await this.#draw({ width: shrunk(width), height: shrunk(height), samples: TRIAL_SAMPLES });
      const scale = fittingLightScale(stage.lightScale, data, peakOf(data));
      if (scale === stage.lightScale) break;
      stage.lightScale = scale;
    }
    return stage.lightScale;
  }

  async #draw(options: StillOptions): Promise<LinearImage> {
    const view = frozenView(this.#subject.camera);
    const plan = planStill({ ...this.#options, ...options }, view, [1, 1]);
    const image = await this.#stills.render(view, plan, this.#settings);
    throwFault();
    if (this.#fault) throw this.#fault;
    return image;
  }
}
