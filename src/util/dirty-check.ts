import { isSame } from './maps.js';
import { isPlainObject } from './rules.js';

/**
 * Finds edits to objects that announce none. The caller adds the same list of values each time, and learns whether
 * any differs from the last time. It allocates nothing while the list stays the same.
 */
export class DirtyCheck {
  readonly #values: unknown[] = [];
  /** Numbers have an array of their own, which the JavaScript engine stores unboxed. */
  readonly #numbers: number[] = [];
  #valueCount = 0;
  #numberCount = 0;
  #isDirty = true;

  /** Adds a value that is compared by identity. */
  add(value: unknown): this {
    const at = this.#valueCount++;
    if (at === this.#values.length || !isSame(this.#values[at], value)) {
      this.#values[at] = value;
      this.#isDirty = true;
    }
    return this;
  }

  addAll(values: ArrayLike<unknown>): this {
    for (let i = 0; i < values.length; i++) this.add(values[i]);
    return this;
  }

  /** Does what `add` does, more quickly. NaN counts as equal to itself, and `undefined` as NaN. */
  addNumber(value: number = NaN): this {
    const numbers = this.#numbers;
    const at = this.#numberCount++;
    if (at === numbers.length || (numbers[at] !== value && (value === value || numbers[at] === numbers[at]))) {
      numbers[at] = value;
      this.#isDirty = true;
    }
    return this;
  }

  addNumbers(values: ArrayLike<number>): this {
    for (let i = 0; i < values.length; i++) this.addNumber(values[i]);
    return this;
  }

  /** Adds arrays and plain objects by their contents, at any depth, and anything else by identity. */
  addData(value: unknown): this {
    if (Array.isArray(value)) {
      this.add(value.length);
      for (const item of value) this.addData(item);
    } else if (isPlainObject(value)) {
      for (const key in value) this.add(key).addData(value[key]);
      this.add(null);
    } else {
      this.add(value);
    }
    return this;
  }

  /** Whether any value differs that was added since the last question. The list goes on after it. */
  changedSoFar(): boolean {
    const isDirty = this.#isDirty;
    this.#isDirty = false;
    return isDirty;
  }

  /** Ends the list, and answers as `changedSoFar` does. The first list, and a shorter one, count as changed. */
  changed(): boolean {
    if (this.#valueCount < this.#values.length || this.#numberCount < this.#numbers.length) {
      this.#values.length = this.#valueCount;
      this.#numbers.length = this.#numberCount;
      this.#isDirty = true;
    }
    this.#valueCount = this.#numberCount = 0;
    return this.changedSoFar();
  }

  /** Drops a list that an exception cut short, and makes the next one count as changed. */
  invalidate(): void {
    this.#valueCount = this.#numberCount = 0;
    this.#isDirty = true;
  }
}

/** Does for one list of numbers of a fixed length what a `DirtyCheck` does, and reads less memory. It updates `copy`. */
export function numbersChanged(copy: number[], values: readonly number[]): boolean {
  for (let i = 0; i < copy.length; i++) {
    if (copy[i] === values[i] || (copy[i] !== copy[i] && values[i] !== values[i])) continue;
    for (; i < copy.length; i++) copy[i] = values[i];
    return true;
  }
  return false;
}
