import { SHADOW_LINK } from './shadow_queue.gen.js';

/** A sharp hit on a translucent sheet casts, from each face, a ray to each of three sources and two to probes. */
export const MAX_SHADOW_RAYS_PER_SLOT = 10;
/** A queue of up to this many rays costs too little memory to be worth shrinking. */
const MIN_CAPACITY = 32_768;
/** The queue is made this much larger than the demand, and is kept until the demand is under `SHRINK_SHARE` of it. */
const HEADROOM = 1.3;
const SHRINK_SHARE = 0.5;
/** The demand is read once in this many frames, and the queue shrinks only after this many low readings in a row. */
const FRAMES_PER_READING = 4;
const READINGS_TO_SHRINK = 8;

/**
 * Sizes the shadow queue by what recent frames asked of it. The size changes a frame's cost and never its light: a ray
 * that finds the queue full is traced by a slower kernel.
 */
export class ShadowQueueSize {
  #wanted: number | undefined;
  #lowReadings: number[] = [];
  #isReading = false;

  /** For a wave of `slots` rays. */
  capacity(slots: number): number {
    this.#wanted ??= slots;
    return Math.min(Math.max(MIN_CAPACITY, this.#wanted), MAX_SHADOW_RAYS_PER_SLOT * slots, SHADOW_LINK);
  }

  /** Call it when `frame` has been submitted. */
  follow(readDemand: () => Promise<number>, frame: number): void {
    if (this.#isReading || frame % FRAMES_PER_READING !== 0) return;
    this.#isReading = true;
    readDemand()
      .then((demand) => this.note(demand))
      // It fails only when the device is lost, which the application hears of from its renderer.
      .catch(() => {})
      .finally(() => (this.#isReading = false));
  }

  note(demand: number): void {
    const wanted = this.#wanted ?? 0;
    if (demand < SHRINK_SHARE * wanted) this.#lowReadings.push(demand);
    else this.#lowReadings = [];
    if (demand > wanted) this.#wanted = Math.ceil(HEADROOM * demand);
    if (this.#lowReadings.length === READINGS_TO_SHRINK)
      this.#wanted = Math.ceil(HEADROOM * Math.max(...this.#lowReadings.splice(0)));
  }
}
