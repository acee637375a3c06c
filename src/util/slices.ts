import { nextTask } from './scheduler.js';

/** Longer slices finish sooner, and make the page less responsive meanwhile. */
const SLICE_MS = 8;

/** Does `work` for each item, and lets other tasks run between every few. */
export async function inSlices<Item>(items: Iterable<Item>, work: (item: Item) => unknown): Promise<void> {
  let began = -Infinity;
  for (const item of items) {
    if (performance.now() - began > SLICE_MS) {
      await nextTask();
      began = performance.now();
    }
    work(item);
  }
}
