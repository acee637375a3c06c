import { buildMesh, type BuiltMesh, type MeshSource } from './mesh.js';
import { threadCount, type BuildThread, type StartThread } from './threads.js';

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

/** `postMessage` clones the whole buffer under a view, so a view of part of one is copied first. */
function trimmed<Data extends Float32Array | Uint16Array | Uint32Array>(data: Data): Data {
  return data.byteLength === data.buffer.byteLength ? data : (data.slice() as Data);
}

/** Builds BLASes in workers, within a budget for each frame. Once a worker fails, the main thread builds them. */
export class BuildQueue {
  readonly #startThread: StartThread;
  readonly #waiting = new Set<BuildJob>();
  /** Each thread, with the job that it is on. */
  readonly #threads = new Map<BuildThread, BuildJob | undefined>();
  readonly #maxThreads = threadCount();
  #threadsWork = true;
  #budget = TRIANGLES_PER_FRAME;
  #inlineTriangles = 0;
  #listeners: (() => void)[] = [];

  constructor(startThread: StartThread) {
    this.#startThread = startThread;
  }

  add(job: BuildJob): void {
    this.#waiting.add(job);
    this.#startJobs();
  }

  /** A job that has started still runs to its end. */
  cancel(job: BuildJob): void {
    this.#waiting.delete(job);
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
    const busy = [...this.#threads.values()].some((job) => job !== undefined);
    const starved = this.#budget <= 0 && this.#waiting.size > 0;
    return new Promise((resolve) => {
      if (busy && !starved) this.#listeners.push(resolve);
      else setTimeout(resolve);
    });
  }

  dispose(): void {
    this.#waiting.clear();
    for (const thread of this.#threads.keys()) thread.terminate();
    this.#threads.clear();
    this.#notify();
  }

  #notify(): void {
    for (const listener of this.#listeners.splice(0)) listener();
  }

  #startJobs(): void {
    for (const job of this.#waiting) {
      if (this.#budget <= 0) return;
      const triangles = job.source.parts.length;
      if (triangles > INLINE_TRIANGLES && this.#threadsWork) {
        if (this.#handOver(job)) this.#budget -= triangles;
        else if (this.#threadsWork) return;
      }
      if (this.#waiting.delete(job)) {
        this.#budget -= triangles * INLINE_COST;
        this.#inlineTriangles += triangles;
        job.done(buildOrFail(job.source));
      }
    }
  }

  /** Sends a job to a worker. Returns false if none took it. */
  #handOver(job: BuildJob): boolean {
    try {
      const thread = this.#idleThread();
      if (!thread) return false;
      // The arrays are copied and not transferred, since a worker that dies would take the only copy with it.
      const { positions, parts, colors } = job.source;
      thread.build({ ...job.source, positions: trimmed(positions), parts: trimmed(parts), colors: trimmed(colors) });
      this.#threads.set(thread, job);
      return this.#waiting.delete(job);
    } catch {
      this.#threadsWork = false;
      return false;
    }
  }

  #idleThread(): BuildThread | undefined {
    for (const [thread, job] of this.#threads) if (!job) return thread;
    if (this.#threads.size === this.#maxThreads) return undefined;
    const thread = this.#startThread({
      built: (mesh: BuiltMesh): void => this.#finish(thread, mesh),
      failed: (): void => this.#finish(thread, undefined),
    });
    this.#threads.set(thread, undefined);
    return thread;
  }

  #finish(thread: BuildThread, mesh: BuiltMesh | undefined): void {
    if (!this.#threads.has(thread)) return;
    const job = this.#threads.get(thread);
    if (mesh) {
      this.#threads.set(thread, undefined);
      job?.done(mesh);
    } else {
      this.#threadsWork = false;
      this.#threads.delete(thread);
      thread.terminate();
      if (job) this.#waiting.add(job);
    }
    this.#startJobs();
    this.#notify();
  }
}

function buildOrFail(source: MeshSource): BuiltMesh | Error {
  try {
    return buildMesh(source);
  } catch (cause) {
    return new Error(`The BVH of a mesh of ${source.parts.length} triangles could not be built`, { cause });
  }
}
