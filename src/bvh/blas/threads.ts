import type { BuiltMesh, MeshSource } from './mesh.js';
import { workerSource } from './worker.gen.js';

/** A thread that builds one mesh at a time. */
export interface BuildThread {
  build(source: MeshSource): void;
  terminate(): void;
}

export interface ThreadEvents {
  built(mesh: BuiltMesh): void;
  /** The thread could not start, or is gone. */
  failed(): void;
}

export type StartThread = (events: ThreadEvents) => BuildThread;

type NodeWorkerClass = typeof import('node:worker_threads').Worker;

function startNodeThread(NodeWorker: NodeWorkerClass, code: string, events: ThreadEvents): BuildThread {
  // The parent's flags, such as a loader or an input type, are not meant for this script.
  const worker = new NodeWorker(code, { eval: true, execArgv: [] });
  worker.on('message', (mesh: BuiltMesh) => {
    worker.unref();
    events.built(mesh);
  });
  for (const event of ['error', 'messageerror', 'exit']) worker.on(event, () => events.failed());
  return {
    build(source: MeshSource): void {
      worker.ref();
      worker.postMessage(source, []);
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
  worker.addEventListener('message', ({ data }: MessageEvent<BuiltMesh>) => events.built(data));
  worker.addEventListener('messageerror', () => events.failed());
  worker.addEventListener('error', (event) => {
    event.preventDefault();
    events.failed();
  });
  return {
    build: (source: MeshSource): void => worker.postMessage(source, []),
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
