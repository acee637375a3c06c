import { lengthened } from './arrays.js';

const MATRIX = 16;

/** Finds edits to many matrices. Their copies lie in one array, which is much quicker to read through than one array each. */
export class MatrixCheck {
  #copies = new Float64Array(0);
  readonly #free: number[] = [];
  #end = 0;

  /** Returns the place for a new copy, which differs from any matrix. */
  allocate(): number {
    const at = this.#free.pop() ?? (this.#end += MATRIX) - MATRIX;
    if (at === this.#copies.length) this.#copies = lengthened(this.#copies, 2 * at + MATRIX);
    this.invalidate(at);
    return at;
  }

  free(at: number): void {
    this.#free.push(at);
  }

  invalidate(at: number): void {
    this.#copies.fill(Infinity, at, at + MATRIX);
  }

  /** Brings a copy in line with `elements`, and returns whether it differed. NaN counts as equal to itself. */
  changed(at: number, elements: readonly number[]): boolean {
    const copies = this.#copies;
    for (let i = 0; i < MATRIX; i++) {
      if (copies[at + i] === elements[i] || Object.is(copies[at + i], elements[i])) continue;
      for (; i < MATRIX; i++) copies[at + i] = elements[i];
      return true;
    }
    return false;
  }
}
