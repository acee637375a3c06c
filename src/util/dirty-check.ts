/** Tells whether a list of values is the same as the last time, without making a new list. */
export class Signature {
  readonly #values: unknown[] = [];
  #count = 0;
  #changed = true;

  add(value: unknown): this {
    if (!Object.is(this.#values[this.#count], value)) {
      this.#values[this.#count] = value;
      this.#changed = true;
    }
    this.#count++;
    return this;
  }

  addAll(values: ArrayLike<unknown>): this {
    for (let i = 0; i < values.length; i++) this.add(values[i]);
    return this;
  }

  /** Ends the list. True if it differs from the last one, or is the first. */
  changed(): boolean {
    const changed = this.#changed || this.#count !== this.#values.length;
    this.#values.length = this.#count;
    this.#count = 0;
    this.#changed = false;
    return changed;
  }
}
