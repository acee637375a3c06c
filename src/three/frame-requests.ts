/** Turns any number of requests for a frame into one call, in the next animation frame. */
export class FrameRequests {
  readonly #onDue: () => void;
  #handle: number | undefined;

  constructor(onDue: () => void) {
    this.#onDue = onDue;
  }

  request(): void {
    this.#handle ??= requestAnimationFrame(() => {
      this.#handle = undefined;
      this.#onDue();
    });
  }

  cancel(): void {
    if (this.#handle !== undefined) cancelAnimationFrame(this.#handle);
    this.#handle = undefined;
  }
}
