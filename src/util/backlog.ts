/** Work for each of many objects. It is done at once, but while the backlog is held it waits to be done a share at a time. */
export class Backlog {
  readonly #waiting = new Map<object, () => void>();
  #isHeld = false;

  get size(): number {
    return this.#waiting.size;
  }

  /** Takes the place of any work that waits for the same `owner`. */
  run(owner: object, work: () => void): void {
    if (this.#isHeld) this.#waiting.set(owner, work);
    else work();
  }

  cancel(owner: object): void {
    this.#waiting.delete(owner);
  }

  hold(): void {
    this.#isHeld = true;
  }

  /** Does the work of the `most` owners that have waited longest. */
  workOff(most: number): void {
    let left = most;
    for (const [owner, work] of this.#waiting) {
      if (left-- <= 0) return;
      this.#waiting.delete(owner);
      work();
    }
  }

  release(): void {
    this.#isHeld = false;
    this.workOff(Infinity);
  }
}
