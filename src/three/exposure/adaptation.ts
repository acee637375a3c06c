/** Smaller changes are not followed, or the picture would never come to rest. */
const DEAD_STOPS = 0.2;
/** The exposure covers two thirds of its way in this time. */
const ADAPTATION_SECONDS = 0.35;
const RESTING_STOPS = 0.02;

/** An exposure that follows a meter gradually, as an eye does. */
export class Adaptation {
  #stops: number;
  #wantedStops: number | undefined;

  constructor(exposure = 1) {
    this.#stops = Math.log2(exposure);
  }

  get exposure(): number {
    return 2 ** this.#stops;
  }

  get isAtRest(): boolean {
    return Math.abs((this.#wantedStops ?? this.#stops) - this.#stops) < RESTING_STOPS;
  }

  /** Returns whether the reading changes anything. The first one is taken over at once. */
  aimAt(exposure: number): boolean {
    const stops = Math.log2(exposure);
    if (Math.abs(stops - (this.#wantedStops ?? Infinity)) <= DEAD_STOPS) return false;
    if (this.#wantedStops === undefined) this.#stops = stops;
    this.#wantedStops = stops;
    return true;
  }

  advance(seconds: number): void {
    if (!this.isAtRest)
      this.#stops += (this.#wantedStops! - this.#stops) * (1 - Math.exp(-seconds / ADAPTATION_SECONDS));
  }
}
