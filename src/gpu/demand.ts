/** A size is kept until the demand is under this share of it. */
const SHRINK_SHARE = 0.5;
/** The demand is read once in this many frames, and a size shrinks only after this many low readings in a row. */
const FRAMES_PER_READING = 4;
const READINGS_TO_SHRINK = 8;

/** Sizes a queue or a pool by what recent frames asked of it. That is read back from the GPU, so it comes some frames late. */
export class Demand {
  readonly #least: number;
  readonly #headroom: number;
  #wanted: number | undefined;
  #lowReadings: number[] = [];
  #isReading = false;

  /** A size of up to `least` costs too little memory to be worth shrinking. A new size is `headroom` times the demand. */
  constructor(least: number, headroom: number) {
    this.#least = least;
    this.#headroom = headroom;
  }

  /** The size is `first` until the demand is known. */
  size(first: number, most: number): number {
    this.#wanted ??= first;
    return Math.min(Math.max(this.#least, this.#wanted), most);
  }

  /** Call it when what was asked so far says nothing of what is to come. */
  forget(): void {
    this.#wanted = undefined;
    this.#lowReadings = [];
  }

  /** Call it when `frame` has been submitted. */
  follow(read: () => Promise<number>, frame: number): void {
    if (this.#isReading || frame % FRAMES_PER_READING !== 0) return;
    this.#isReading = true;
    read()
      .then((demand) => this.note(demand))
      // It fails only when the device is lost, which the application hears of from its renderer.
      .catch(() => {})
      .finally(() => (this.#isReading = false));
  }

  note(demand: number): void {
    if (this.#wanted === undefined) return;
    if (demand < SHRINK_SHARE * this.#wanted) this.#lowReadings.push(demand);
    else this.#lowReadings = [];
    if (demand > this.#wanted) this.#wanted = Math.ceil(this.#headroom * demand);
    if (this.#lowReadings.length === READINGS_TO_SHRINK)
      this.#wanted = Math.ceil(this.#headroom * Math.max(...this.#lowReadings.splice(0)));
  }
}
