import type { InputOf, OutputOf, Stage, StageMessage } from './stages.js';
import { threadCount, type BuildThread, type StartThread } from './threads.js';

interface Task {
  message: StageMessage;
  transfer: ArrayBuffer[];
  resolve(output: unknown): void;
  reject(error: Error): void;
}

/** Runs the stages of builds in workers, first come first served. */
export class ThreadPool {
  /** It is false for good once a worker has failed, and after disposal. */
  works = true;
  readonly #startThread: StartThread;
  readonly #waiting: Task[] = [];
  /** Each thread, with the task that it is on. */
  readonly #threads = new Map<BuildThread, Task | undefined>();
  readonly #maxThreads = threadCount();

  constructor(startThread: StartThread) {
    this.#startThread = startThread;
  }

  /** Whether another task would start at once. */
  get hasRoom(): boolean {
    return [...this.#threads.values()].filter(Boolean).length < this.#maxThreads;
  }

  /** The buffers in `transfer` go to the worker. It rejects if any worker fails, and on disposal. */
  run<Name extends Stage>(stage: Name, input: InputOf<Name>, transfer: ArrayBuffer[]): Promise<OutputOf<Name>> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ message: { stage, input }, transfer, resolve, reject });
      this.#startTasks();
    });
  }

  /**
   * Starts the threads that are not there yet, and has each build `sample` for nobody. A thread takes tens of
   * milliseconds to come up, and runs a build's code at half the speed until it has compiled that.
   */
  warmUp(sample: InputOf<'start'>): void {
    const task: Task = { message: { stage: 'start', input: sample }, transfer: [], resolve() {}, reject() {} };
    this.#attempt(() => {
      while (this.#threads.size < this.#maxThreads) this.#assign(this.#addThread(), task);
    });
  }

  dispose(): void {
    this.works = false;
    for (const thread of this.#threads.keys()) thread.terminate();
    for (const task of [...this.#waiting.splice(0), ...this.#threads.values()])
      task?.reject(new Error('The workers have stopped'));
    this.#threads.clear();
  }

  #startTasks(): void {
    this.#attempt(() => {
      while (this.#waiting.length > 0 && this.hasRoom) {
        const thread = [...this.#threads].find(([, task]) => !task)?.[0] ?? this.#addThread();
        this.#assign(thread, this.#waiting.shift()!);
      }
    });
  }

  #assign(thread: BuildThread, task: Task): void {
    this.#threads.set(thread, task);
    thread.run(task.message, task.transfer);
  }

  #addThread(): BuildThread {
    const thread = this.#startThread({
      built: (output): void => {
        if (!this.works) return;
        this.#threads.get(thread)?.resolve(output);
        this.#threads.set(thread, undefined);
        this.#startTasks();
      },
      failed: (): void => this.dispose(),
    });
    this.#threads.set(thread, undefined);
    return thread;
  }

  /** A page may forbid workers. */
  #attempt(work: () => void): void {
    try {
      if (this.works) return work();
    } catch {
      // The tasks are rejected below.
    }
    this.dispose();
  }
}
