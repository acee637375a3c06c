import { LINEAR_GROUP } from '../../gpu/dispatch.gen.js';
import type { Graph } from '../../gpu/graph.js';
import type { Size } from '../../gpu/resources.js';
import { TraceJobs } from './trace-rays.gen.js';

export const NO_TILES: Size = [0, 0];

/** The threads and the uniform of a traversal kernel's dispatch over `rays` queued rays and the key lights' `tiles`. */
export function traceJobs(
  graph: Graph,
  name: string,
  rays: number,
  [columns, rows]: Size,
): { threads: number; traceJobs: GPUBuffer } {
  const jobs = { tileColumns: columns, tileCount: columns * rows };
  return { threads: LINEAR_GROUP * jobs.tileCount + rays, traceJobs: graph.uniform(name, TraceJobs, jobs) };
}
