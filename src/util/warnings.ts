/** `'limit'` says that a part of the scene is not traced, and `'setting'` that a wrong setting is ignored. */
export type WarningKind = 'limit' | 'setting';

export type WarningListener = (kind: WarningKind, error: Error) => void;

/** An application that makes a new mistake in every frame must not fill the memory with their messages. */
const MAX_REMEMBERED = 1000;

/** Reports the faults that the lighting works around. Each is reported once, however many frames it lasts. */
export class Warnings {
  readonly #listener: WarningListener;
  readonly #reported = new Set<string>();

  constructor(listener: WarningListener = (_, error) => console.warn(`three-rtgi: ${error.message}`)) {
    this.#listener = listener;
  }

  /** Faults with the same `topic` count as one. */
  report(kind: WarningKind, error: Error, topic = error.message): void {
    if (this.#reported.has(topic)) return;
    if (this.#reported.size === MAX_REMEMBERED) this.#reported.clear();
    this.#reported.add(topic);
    this.#listener(kind, error);
  }

  /** Reports a count that is over its limit, and again if it has been within the limit since. */
  checkCount(what: string, count: number, limit: number, consequence: string): void {
    if (count <= limit) return void this.#reported.delete(what);
    const message = `The scene has ${count} ${what}, and the limit is ${limit}: ${consequence}`;
    this.report('limit', new RangeError(message), what);
  }
}
