/** The steps of a task. It yields nothing where it may be paused, and a promise where it must wait for one. */
export type Steps<Result = void> = Generator<Promise<unknown> | void, Result, unknown>;

/**
 * - `'loading'` brings a part of the scene in. It is pending, and counts toward the progress.
 * - `'update'` follows an edit. It is pending.
 * - `'upkeep'` is work that no picture waits for.
 */
export type TaskKind = 'loading' | 'update' | 'upkeep';

export interface Task {
  cancel(): void;
  /** Runs its steps now, up to the first promise. */
  finish(): void;
}

/** Work that paces itself, such as BVH builds in workers and their uploads. */
export interface Queue {
  /** How many of its items count toward the progress. */
  readonly loadingCount: number;
  readonly pending: boolean;
  /** Does one frame's share, and applies what has finished. */
  step(): void;
  /** Resolves when one more `step` can apply all that is left. */
  settle(): Promise<void>;
}

interface Job {
  steps: Steps;
  kind: TaskKind;
  /** Continues the steps with the outcome of the promise that they waited for. */
  resume?: () => ReturnType<Steps['next']>;
}

/** The main-thread time that tasks get in a frame, and between two turns of the event loop while a scene loads. */
const FRAME_BUDGET_MS = 2;
export const LOADING_BUDGET_MS = 12;

/** The next animation frame is due this long after the start of the last. */
const FRAME_INTERVAL_MS = 16;

const timeout = (ms = 0): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

let frameDueAt = Infinity;
/** It is there once a task has had its turn since the last animation frame. */
let nextFrame: Promise<void> | undefined;

/**
 * Lets the page run. A browser would run all the tasks that wait ahead of its next frame, so once that frame is due
 * they wait for it. One runs between any two frames, and none waits for a frame that does not come.
 */
export async function nextTask(): Promise<void> {
  await timeout();
  if (globalThis.document?.visibilityState !== 'visible') return;
  if (nextFrame && performance.now() > frameDueAt) {
    const hasCome = await Promise.race([nextFrame.then(() => true), timeout(2 * FRAME_INTERVAL_MS)]);
    if (hasCome) return nextTask();
    frameDueAt = Infinity;
  }
  nextFrame ??= new Promise<number>((resolve) => requestAnimationFrame(resolve)).then((start) => {
    frameDueAt = start + FRAME_INTERVAL_MS;
    nextFrame = undefined;
  });
}

/** Inside a task, `yield* waitFor(promise)` is what `await promise` is in a function. */
export function* waitFor<Result>(promise: Promise<Result>): Steps<Result> {
  return (yield promise) as Result;
}

/**
 * Owns all background work. Tasks only ever run inside `step` and `settle`, so their results are applied at the start
 * of a frame and never in the middle of one.
 */
export class Scheduler {
  readonly #queues: Queue[] = [];
  readonly #jobs = new Set<Job>();
  /** Jobs whose promise has settled go before those that only need more time. */
  readonly #woken = new Set<Job>();
  readonly #runnable = new Set<Job>();
  readonly #waiting = new Map<Job, Promise<void>>();
  readonly #counts: Record<TaskKind, number> = { loading: 0, update: 0, upkeep: 0 };
  #mostWorkLeft = 0;

  /** Whether any result that the picture needs has yet to be applied. */
  get pending(): boolean {
    return this.#counts.loading + this.#counts.update > 0 || this.#queues.some(({ pending }) => pending);
  }

  /** From 0 to 1, since nothing was last being loaded. */
  get progress(): number {
    // A loading task usually ends by adding an item to a queue, so it counts twice.
    const left = this.#queues.reduce((sum, { loadingCount }) => sum + loadingCount, 2 * this.#counts.loading);
    this.#mostWorkLeft = left > 0 ? Math.max(this.#mostWorkLeft, left) : 0;
    return left > 0 ? 1 - left / this.#mostWorkLeft : 1;
  }

  start(kind: TaskKind, steps: Steps): Task {
    const job = { steps, kind };
    this.#jobs.add(job);
    this.#runnable.add(job);
    this.#counts[kind]++;
    return { cancel: () => this.#end(job), finish: () => this.#run(job, Infinity) };
  }

  addQueue(queue: Queue): void {
    this.#queues.push(queue);
  }

  /** Does one frame's share of the work. */
  step(): void {
    this.#runTasks(FRAME_BUDGET_MS);
    for (const queue of this.#queues) queue.step();
  }

  /** Works until nothing is pending, and lets the page run in between. */
  async settle(): Promise<void> {
    while (this.pending) {
      if (this.#woken.size + this.#runnable.size > 0) {
        await nextTask();
        this.#runTasks(LOADING_BUDGET_MS);
      } else {
        const promises = this.#waiting.values();
        await Promise.all([...promises, ...this.#queues.map((queue) => queue.settle())]);
        for (const queue of this.#queues) queue.step();
      }
    }
  }

  dispose(): void {
    for (const job of this.#jobs) this.#end(job);
    this.#queues.length = 0;
  }

  #runTasks(budgetMs: number): void {
    if (this.#woken.size + this.#runnable.size === 0) return;
    const deadline = performance.now() + budgetMs;
    for (const job of this.#woken) this.#run(job, deadline);
    for (const job of this.#runnable) {
      this.#run(job, deadline);
      if (performance.now() >= deadline) return;
    }
  }

  /** Runs at least one step of a job, unless it waits or has ended. */
  #run(job: Job, deadline: number): void {
    if (this.#woken.delete(job)) this.#runnable.add(job);
    while (this.#runnable.has(job)) {
      const { resume } = job;
      job.resume = undefined;
      try {
        const { done, value } = resume ? resume() : job.steps.next();
        if (done) this.#end(job);
        else if (value) this.#wait(job, value);
      } catch (error) {
        this.#end(job);
        throw error;
      }
      if (performance.now() >= deadline) return;
    }
  }

  #wait(job: Job, promise: Promise<unknown>): void {
    const wake = (resume: Job['resume']): void => {
      job.resume = resume;
      if (this.#waiting.delete(job)) this.#woken.add(job);
    };
    const settled = promise.then(
      (result) => wake(() => job.steps.next(result)),
      (error: unknown) => wake(() => job.steps.throw(error)),
    );
    if (this.#runnable.delete(job)) this.#waiting.set(job, settled);
  }

  #end(job: Job): void {
    if (!this.#jobs.delete(job)) return;
    for (const jobs of [this.#woken, this.#runnable, this.#waiting]) jobs.delete(job);
    this.#counts[job.kind]--;
  }
}
