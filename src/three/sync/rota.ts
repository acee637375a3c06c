/** Up to this many items all get their turn in every frame. */
const MAX_UNSHARED = 128;
/** Of more, this many do. Fewer cost less, and notice an edit later. */
const TURNS_PER_FRAME = 48;
/** An item that has changed gets a turn in every frame for this long, since it is likely to be animated. */
const HOT_FRAMES = 60;

/** Looks for edits among any number of items, at a bounded cost a frame. */
export class Rota<Item> {
  /** With how often each was added. */
  readonly #items = new Map<Item, number>();
  readonly #hot = new Map<Item, number>();
  #turn = this.#items.keys();

  add(item: Item): void {
    this.#items.set(item, (this.#items.get(item) ?? 0) + 1);
  }

  /** True if it has now been removed as often as it was added. */
  remove(item: Item): boolean {
    const count = this.#items.get(item) ?? 0;
    if (count > 1) {
      this.#items.set(item, count - 1);
      return false;
    }
    this.#hot.delete(item);
    return this.#items.delete(item);
  }

  /** Gives this frame's items to `hasChanged`. */
  visit(hasChanged: (item: Item) => boolean): void {
    if (this.#items.size <= MAX_UNSHARED) {
      // An iterator that is left standing keeps alive every table that its map has outgrown.
      this.#turn = this.#items.keys();
      for (const item of this.#items.keys()) hasChanged(item);
      return;
    }
    for (const [item, frames] of this.#hot) {
      const left = hasChanged(item) ? HOT_FRAMES : frames - 1;
      if (left > 0 && this.#items.has(item)) this.#hot.set(item, left);
      else this.#hot.delete(item);
    }
    for (let i = 0; i < TURNS_PER_FRAME; i++) {
      const { done, value: item } = this.#turn.next();
      if (done) this.#turn = this.#items.keys();
      else if (!this.#hot.has(item) && hasChanged(item) && this.#items.has(item)) this.#hot.set(item, HOT_FRAMES);
    }
  }
}
