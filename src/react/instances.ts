// Lets any component of a Canvas find that Canvas's RTGI, wherever the two stand in the tree.
import type { RTGI } from '../three/rtgi.js';

const byRenderer = new WeakMap<object, RTGI>();
const listeners = new Set<() => void>();

export const instanceOf = (renderer: object): RTGI | null => byRenderer.get(renderer) ?? null;

export function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** Makes `gi` the renderer's instance. Returns what undoes that. */
export function publish(renderer: object, gi: RTGI): () => void {
  const notify = (): void => listeners.forEach((listener) => listener());
  byRenderer.set(renderer, gi);
  notify();
  return () => {
    if (byRenderer.get(renderer) === gi) byRenderer.delete(renderer);
    notify();
  };
}
