import type { RTGIStats } from '../index.js';

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}

/** The last frame's statistics, with each time replaced by its median over all the frames. */
export function medianStats(frames: RTGIStats[]): RTGIStats {
  const last = frames[frames.length - 1];
  const allPasses = frames.flatMap(({ passes }) => passes);
  return {
    ...last,
    passes: last.passes.map(({ name }) => ({
      name,
      ms: median(allPasses.filter((pass) => pass.name === name).map(({ ms }) => ms)),
    })),
    lightingMs: median(frames.map(({ lightingMs }) => lightingMs)),
    cpuMs: median(frames.map(({ cpuMs }) => cpuMs)),
  };
}
