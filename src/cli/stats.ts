import { median } from '../util/median.js';
import type { RTGIStats } from '../index.js';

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
