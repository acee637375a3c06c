import type { Node, WebGPURenderer } from 'three/webgpu';
import type { Settings } from '../engine/index.js';
import type { WarningListener } from '../util/warnings.js';
import { AutoExposure } from './exposure/auto-exposure.js';
import { FrameRequests } from './frame-requests.js';
import { Refinement, type LiveView } from './stills/refinement.js';

/** What `AfterFrame` asks of the lighting, and tells it. */
export interface LiveLighting {
  settings(): Settings;
  /** Whether frames are lit. */
  isActive(): boolean;
  /** Whether lit frames have stopped changing. */
  hasSettled(): boolean;
  /** Whether the application draws on demand, and so wants to hear of `onFrameNeeded`. */
  drawsOnDemand(): boolean;
  onFrameNeeded(): void;
  onWarning: WarningListener;
}

/** What follows the lighting in a live frame: the refinement, the exposure, and the request for another frame. */
export class AfterFrame {
  readonly #lighting: LiveLighting;
  readonly #refinement: Refinement;
  readonly #autoExposure: AutoExposure;
  readonly #frameRequests: FrameRequests;

  constructor(renderer: WebGPURenderer, lighting: LiveLighting) {
    this.#lighting = lighting;
    this.#refinement = new Refinement(renderer, lighting.onWarning);
    this.#autoExposure = new AutoExposure(renderer, () => this.requestFrame());
    this.#frameRequests = new FrameRequests(() => lighting.onFrameNeeded());
  }

  /** What the last frame was multiplied by. */
  get exposure(): number {
    return this.#autoExposure.factor;
  }

  /** Whether the refinement and the exposure have come to their end. */
  get isFinished(): boolean {
    return this.#autoExposure.isAtRest && (!this.#refines || this.#refinement.isDone);
  }

  /** Returns the lit picture, refined and exposed. Call it once. */
  finish(picture: Node<'vec4'>): Node<'vec4'> {
    return this.#autoExposure.expose(this.#refinement.over(picture));
  }

  /** Call it after each frame. A frame that rests shows the last picture again. */
  update(view: LiveView, seconds: number, isResting: boolean): void {
    const settings = this.#lighting.settings();
    const isSettling = this.#lighting.isActive() && !this.#lighting.hasSettled();
    if (!settings.refine) this.#refinement.release();
    else if (this.#refines && !isSettling) this.#refinement.advance(view, settings);
    else this.#refinement.drop();
    this.#autoExposure.update(!settings.debug && settings.autoExposure, seconds, !isResting);
    if (isSettling || !this.isFinished) this.requestFrame();
  }

  requestFrame(): void {
    if (this.#lighting.drawsOnDemand()) this.#frameRequests.request();
  }

  /** Frees what the refinement holds. */
  stopRefining(): void {
    this.#refinement.release();
  }

  dispose(): void {
    this.#frameRequests.cancel();
    this.#refinement.dispose();
    this.#autoExposure.dispose();
  }

  get #refines(): boolean {
    const { refine, reference, debug } = this.#lighting.settings();
    return refine !== false && this.#lighting.isActive() && !reference && !debug;
  }
}
