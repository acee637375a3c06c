// In a large world the main thread mostly waits for memory, one object at a time. JavaScript has no prefetch, but a short
// loop that reads from many objects lets those waits overlap, and the real work then finds them in the processor's cache.

/** How many objects to read ahead. All that they hold should fit in the nearest cache. */
export const PREFETCH_COUNT = 32;

const sink = new Float64Array(1);

/** Takes the sum of what such a loop has read. With no use for it, the compiler would drop the reads. */
export function keepReads(sum: number): void {
  sink[0] = sum;
}
