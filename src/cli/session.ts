import type { WebGPURenderer } from 'three/webgpu';
import { RTGI, type RTGIEventMap, type RTGIOptions, type RTGIStats } from '../index.js';
import { Capture, type LinearImage } from '../node/index.js';
import { CLIPPED, fittingLightScale, peakOf } from '../view/light-scale.js';
import { startProgress } from './progress.js';
import { note } from './report.js';
import type { Subject } from './subject.js';

/** Enough for a steady median. Reading a frame's times stalls the GPU, so earlier frames are not read. */
const TIMED_FRAMES = 32;
/** Each try at a clipped picture dims the light at least 16 times, so this reaches from 1e18 and beyond. */
export const MAX_SCALE_TRIES = 16;

/** Draws the pictures of one subject, in the scene's own units of light. */
export interface Drawing {
  /** Rejects if the scene cannot be lit whole. */
  load(): Promise<void>;
  /** The picture after so many frames or samples. Nothing is left in it of what was drawn before. */
  settle(count: number): Promise<LinearImage>;
  dispose(): void;
}

/** Whether a fault of the lighting fails the render. One that does not is printed as a warning. */
export function isFatal({ kind, error }: RTGIEventMap['error']): boolean {
  const isOverLimit = error instanceof RangeError || error.cause instanceof RangeError;
  const isWarning = kind === 'setting' || (kind === 'limit' && !isOverLimit);
  if (isWarning) note(`warning: ${error.message}`);
  return !isWarning;
}

/** Runs the frames of an `RTGI`, and reads the last one back. */
export class Session implements Drawing {
  /** Those of the frames that were timed, if the option `timing` is on. */
  readonly stats: RTGIStats[] = [];
  readonly #subject: Subject;
  readonly #gi: RTGI;
  readonly #capture: Capture;
  readonly #hasAlpha: boolean;
  #fault: Error | undefined;
  #hasDrawn = false;
  #hasClipped = false;

  constructor(renderer: WebGPURenderer, subject: Subject, options: RTGIOptions) {
    const gi = (this.#gi = new RTGI(renderer, subject.scene, subject.camera, options));
    gi.addEventListener('error', (event) => {
      if (isFatal(event)) this.#fault ??= event.error;
    });
    this.#subject = subject;
    this.#hasAlpha = (subject.settings.background ?? 'sky') !== 'sky' && !gi.settings.debug;
    this.#capture = new Capture(renderer, gi.outputNode);
  }

  async load(): Promise<void> {
    await this.#gi.ready;
    if (this.#fault) throw this.#fault;
  }

  async settle(frames: number): Promise<LinearImage> {
    if (this.#hasDrawn) return this.#finish(await this.#redraw(frames), frames);
    this.#hasDrawn = true;
    // The first frame nearly always shows whether the light fits, so little work is lost.
    await this.#run(1, frames === 1);
    const first = await this.#read();
    if (frames === 1) return this.#finish(first, frames);
    if (this.#rescale(first)) return this.#finish(await this.#redraw(frames), frames);
    await this.#run(frames - 1, true);
    return this.#finish(await this.#read(), frames);
  }

  /** The next real-time frame. If the light has to be scaled for it, it settles anew for `settling` frames. */
  async step(settling: number): Promise<LinearImage> {
    await this.#run(1, true);
    return this.#finish(await this.#read(), settling);
  }

  dispose(): void {
    for (const owned of [this.#capture, this.#gi]) owned?.dispose();
  }

  async #read(): Promise<LinearImage> {
    const image = await this.#capture.read({ alpha: this.#hasAlpha });
    if (this.#fault) throw this.#fault;
    return image;
  }

  /** Draws a picture that does not fit half floats again, and takes the light scale out of it. */
  async #finish(drawn: LinearImage, settling: number): Promise<LinearImage> {
    const image = this.#rescale(drawn) ? await this.#redraw(settling) : drawn;
    const scale = this.#subject.stage?.lightScale ?? 1;
    const { reference, debug } = this.#gi.settings;
    if (!this.#hasClipped && !reference && !debug && peakOf(image.data) >= CLIPPED) {
      this.#hasClipped = true;
      note(
        `warning: the picture's range is too wide for half floats, and values over ${(CLIPPED / scale).toPrecision(2)} are clipped`,
      );
    }
    if (scale !== 1) for (let i = 0; i < image.data.length; i++) image.data[i] /= scale;
    return image;
  }

  /** Returns whether the scene's light had to be scaled for this picture. */
  #rescale({ data }: LinearImage): boolean {
    const { stage } = this.#subject;
    if (!stage || this.#gi.settings.debug) return false;
    const scale = fittingLightScale(stage.lightScale, data, peakOf(data));
    if (scale === stage.lightScale) return false;
    stage.lightScale = scale;
    this.#gi.reset();
    return true;
  }

  /** Finds the light scale in single frames, and then runs `frames` at it. */
  async #redraw(frames: number): Promise<LinearImage> {
    // Anti-aliasing would blend in frames of another scale or pose. Turning it off drops them.
    const { antialias } = this.#gi.settings;
    this.#gi.set({ antialias: false });
    for (let tries = 0; tries < MAX_SCALE_TRIES; tries++) {
      await this.#run(1, false);
      if (!this.#rescale(await this.#read())) break;
    }
    this.#gi.set({ antialias });
    this.#gi.reset();
    await this.#run(frames, true);
    return this.#read();
  }

  async #run(frames: number, isTimed: boolean): Promise<void> {
    const progress = frames > 1 ? startProgress(frames) : undefined;
    const timedFrames = isTimed && this.#gi.settings.timing ? Math.min(TIMED_FRAMES, Math.ceil(frames / 2)) : 0;
    try {
      for (let frame = 0; frame < frames; frame++) {
        await this.#capture.frame();
        if (frames - frame <= timedFrames) this.stats.push(await this.#gi.stats());
        progress?.advance();
      }
    } finally {
      progress?.end();
    }
  }
}
