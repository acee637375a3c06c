import type { BuiltMesh, MeshSource } from './mesh.js';
import { buffersOf, buildMesh, MAX_UNGROUPED_TRIANGLES } from './stages.js';
import { ThreadPool } from './thread-pool.js';
import type { StartThread } from './threads.js';

export interface BuildJob {
  readonly source: MeshSource;
  done(result: BuiltMesh | Error): void;
}

/** A mesh of up to this many triangles is built on the main thread, which takes about as long as asking a worker. */
const INLINE_TRIANGLES = 256;
/** A frame hands this many triangles to workers. More would load a scene sooner, and take longer to copy. */
const TRIANGLES_PER_FRAME = 256 * 1024;
/** A triangle that the main thread builds uses this much of the frame's budget. */
const INLINE_COST = 256;
/** While one worker splits a large mesh into groups, the others practise on this many of its triangles. */
const WARM_UP_TRIANGLES = 12_000;

/** Builds BLASes in workers, within a budget for each frame. Once a worker fails, the main thread builds them. */
export class BuildQueue {
  readonly #pool: ThreadPool;
  readonly #waiting = new Set<BuildJob>();
  /** The jobs that workers are on, and whose results are still wanted. */
  readonly #started = new Set<BuildJob>();
  #budget = TRIANGLES_PER_FRAME;
  #inlineTriangles = 0;
  #listeners: (() => void)[] = [];

  constructor(startThread: StartThread) {
    this.#pool = new ThreadPool(startThread);
  }

  add(job: BuildJob): void {
    this.#waiting.add(job);
    this.#startJobs();
  }

  /** A stage that has started still runs to its end. */
  cancel(job: BuildJob): void {
    this.#waiting.delete(job);
    this.#started.delete(job);
    this.#notify();
  }

  /** Builds a job on this thread. A worker that has started it runs on, and its result is ignored. */
  finish(job: BuildJob): void {
    this.cancel(job);
    job.done(buildOrFail(job.source));
  }

  /** Returns how many triangles the main thread has built since the last call. */
  takeInlineTriangles(): number {
    const count = this.#inlineTriangles;
    this.#inlineTriangles = 0;
    return count;
  }

  renewBudget(frames = 1): void {
    this.#budget = frames * TRIANGLES_PER_FRAME;
    this.#startJobs();
  }

  /** Resolves in a later task, once a job has ended or a new budget would start more. */
  progress(): Promise<void> {
    const busy = this.#started.size > 0 || !this.#pool.hasRoom;
    const starved = this.#budget <= 0 && this.#waiting.size > 0;
    return new Promise((resolve) => {
      if (busy && !starved) this.#listeners.push(resolve);
      else setTimeout(resolve);
    });
  }

  dispose(): void {
    this.#waiting.clear();
    this.#started.clear();
    this.#pool.dispose();
    this.#notify();
  }

  #notify(): void {
    for (const listener of this.#listeners.splice(0)) listener();
  }

  #startJobs(): void {
    for (const job of this.#waiting) {
      if (this.#budget <= 0) return;
      const triangles = job.source.parts.length;
      const isForWorkers = triangles > INLINE_TRIANGLES && this.#pool.works;
      if (isForWorkers && !this.#pool.hasRoom) return;
      this.#waiting.delete(job);
      if (isForWorkers) {
        this.#budget -= triangles;
        void this.#handOver(job);
      } else {
        this.#budget -= triangles * INLINE_COST;
        this.#inlineTriangles += triangles;
        job.done(buildOrFail(job.source));
      }
    }
  }

  async #handOver(job: BuildJob): Promise<void> {
    this.#started.add(job);
    const mesh = await this.#buildInWorkers(job).catch(() => undefined);
    if (this.#started.delete(job)) {
      if (mesh) job.done(mesh);
      else this.#waiting.add(job);
    }
    this.#startJobs();
    this.#notify();
  }

  /** Returns nothing if the job is cancelled meanwhile. */
  async #buildInWorkers(job: BuildJob): Promise<BuiltMesh | undefined> {
    const pool = this.#pool;
    const { source } = job;
    // The worker gets copies, since one that dies would take the only arrays with it.
    const copies = copyTriangles(source, source.parts.length);
    const starting = pool.run('start', { ...source, ...copies }, buffersOf(copies));
    if (source.parts.length > MAX_UNGROUPED_TRIANGLES && !source.bvh)
      pool.warmUp(copyTriangles(source, WARM_UP_TRIANGLES));
    const started = await starting;
    if (!('groups' in started)) return started;
    if (!this.#started.has(job)) return undefined;
    const subtrees = await Promise.all(started.groups.map((group) => pool.run('buildGroup', group, buffersOf(group))));
    const all = { ...started.prepared, subtrees };
    return this.#started.has(job) ? pool.run('finish', all, buffersOf(all)) : undefined;
  }
}

function copyTriangles({ positions, parts, colors }: MeshSource, count: number): MeshSource {
  return { positions: positions.slice(0, 9 * count), parts: parts.slice(0, count), colors: colors.slice(0, count) };
}

function buildOrFail(source: MeshSource): BuiltMesh | Error {
  try {
    return buildMesh(source);
  } catch (cause) {
    return new Error(`The BVH of a mesh of ${source.parts.length} triangles could not be built`, { cause });
  }
}
