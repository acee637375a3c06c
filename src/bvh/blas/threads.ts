import type { StageMessage } from './stages.js';
import { workerSource } from './worker.gen.js';

/** A thread that runs one stage of a build at a time. */
export interface BuildThread {
  run(message: StageMessage, transfer: ArrayBuffer[]): void;
  terminate(): void;
}

export interface ThreadEvents {
  built(output: unknown): void;
  /** The thread could not start, or is gone. */
  failed(): void;
}

export type StartThread = (events: ThreadEvents) => BuildThread;

type NodeWorkerClass = typeof import('node:worker_threads').Worker;

function startNodeThread(NodeWorker: NodeWorkerClass, code: string, events: ThreadEvents): BuildThread {
  // The parent's flags, such as a loader or an input type, are not meant for this script.
  const worker = new NodeWorker(code, { eval: true, execArgv: [] });
  worker.on('message', (output: unknown) => {
    worker.unref();
    events.built(output);
  });
  for (const event of ['error', 'messageerror', 'exit']) worker.on(event, () => events.failed());
  worker.unref();
  return {
    run(message, transfer): void {
      worker.ref();
      worker.postMessage(message, transfer);
    },
    terminate: (): void => void worker.terminate(),
  };
}

function startWebThread(code: string, events: ThreadEvents): BuildThread {
  const url = URL.createObjectURL(new Blob([code], { type: 'text/javascript' }));
  let worker: Worker;
  try {
    worker = new Worker(url, { name: 'rtgi BVH builder' });
  } finally {
    URL.revokeObjectURL(url);
  }
  worker.addEventListener('message', ({ data }: MessageEvent<unknown>) => events.built(data));
  worker.addEventListener('messageerror', () => events.failed());
  worker.addEventListener('error', (event) => {
    event.preventDefault();
    events.failed();
  });
  return {
    run: (message, transfer): void => worker.postMessage(message, transfer),
    terminate: (): void => worker.terminate(),
  };
}

/** Starts a worker from a string, so that a bundler has no file to lose and no import of Node's to resolve. */
export function startThread(events: ThreadEvents, code: string = workerSource): BuildThread {
  const node = globalThis.process?.getBuiltinModule?.('node:worker_threads');
  return node ? startNodeThread(node.Worker, code, events) : startWebThread(code, events);
}

/** More threads load many meshes sooner, and take cores from the application. */
const MAX_THREADS = 4;

export function threadCount(): number {
  const os = globalThis.process?.getBuiltinModule?.('node:os');
  const cores = os?.availableParallelism() ?? globalThis.navigator?.hardwareConcurrency ?? 2;
  return Math.max(1, Math.min(MAX_THREADS, cores - 1));
}
