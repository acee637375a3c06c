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
  const jobs = { rayGroups: Math.ceil(rays / LINEAR_GROUP), tileColumns: columns, tileCount: columns * rows };
  return { threads: LINEAR_GROUP * (jobs.rayGroups + jobs.tileCount), traceJobs: graph.uniform(name, TraceJobs, jobs) };
}
