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

/**
 * A number that differs once a column-major transform does, but for a change that is lost in the rounding of its largest
 * term. It spares each object a copy of its matrix, which would be most of the memory that a check reads.
 */
export function transformStampOf(m: readonly number[]): number {
  // The weights are the roots of primes, so that no moves along several axes cancel.
  const x = m[0] * 1.414213562373095 + m[1] * 1.732050807568877 + m[2] * 2.23606797749979;
  const y = m[4] * 2.645751311064591 + m[5] * 3.3166247903554 + m[6] * 3.605551275463989;
  const z = m[8] * 4.123105625617661 + m[9] * 4.358898943540674 + m[10] * 4.795831523312719;
  return x + y + z + (m[12] * 5.385164807134504 + m[13] * 5.567764362830022 + m[14] * 6.082762530298219);
}
