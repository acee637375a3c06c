// three's Draco and KTX2 loaders fetch their decoders and run them in web workers. This gives them both in Node.
import { resolveObjectURL } from 'node:buffer';
import { readFileSync } from 'node:fs';
import { Worker as Thread, type Transferable } from 'node:worker_threads';
import { DRACOLoader } from 'three/addons/loaders/DRACOLoader.js';
import { KTX2Loader } from 'three/addons/loaders/KTX2Loader.js';
import { LoadingManager, type WebGPURenderer } from 'three/webgpu';
import type { Decoders } from '../view/gltf/load.js';

/** This prelude gives a script a web worker's globals. Errors come back as messages, so the console is muted. */
const WORKER_SCOPE = `
const { parentPort } = require('node:worker_threads');
Object.assign(globalThis, { self: globalThis, onmessage: null });
self.console = { log() {}, warn() {}, error() {} };
self.postMessage = (data, transfer) => parentPort.postMessage(data, transfer);
self.addEventListener = (type, listener) => (onmessage = listener);
parentPort.on('message', (data) => onmessage({ data }));
`;

/** Fails the load that is under way. */
let failLoad: (error: Error) => void;

class BlobWorker {
  onmessage: ((event: { data: unknown }) => void) | undefined;
  readonly #thread: Promise<Thread>;
  readonly #failLoad = failLoad;

  constructor(url: string) {
    const script = resolveObjectURL(url)!.text();
    this.#thread = script.then((text) =>
      new Thread(WORKER_SCOPE + text, { eval: true, execArgv: [] })
        .on('message', (data: { type: string; error?: string }) => {
          // Neither loader passes a worker's error on as an Error.
          if (data.type === 'error') this.#fail(new Error(data.error));
          else this.onmessage?.({ data });
        })
        .on('error', (error) => this.#fail(error)),
    );
  }

  #fail(cause: Error): void {
    this.#failLoad(new Error(`corrupt Draco or KTX2 data (${cause.message})`, { cause }));
  }

  addEventListener(_type: 'message', listener: BlobWorker['onmessage']): void {
    this.onmessage = listener;
  }

  postMessage(data: unknown, transfer?: Transferable[]): void {
    void this.#thread.then((thread) => thread.postMessage(data, transfer));
  }

  terminate(): void {
    void this.#thread.then((thread) => thread.terminate());
  }
}

/** Node's `fetch` reads data URLs but not files. Only the decoders' own files come this way. */
function decoderFiles(): LoadingManager {
  return new LoadingManager().setURLModifier((url) => `data:;base64,${readFileSync(new URL(url), 'base64')}`);
}

async function run<Result>(renderer: WebGPURenderer, work: (decoders: Decoders) => Promise<Result>): Promise<Result> {
  const scope = globalThis as Record<string, unknown>;
  const { Worker } = scope;
  scope.Worker = BlobWorker;
  scope.ProgressEvent ??= Event;
  const draco = new DRACOLoader(decoderFiles());
  const ktx2 = new KTX2Loader(decoderFiles()).detectSupport(renderer);
  try {
    return await new Promise((resolve, reject) => {
      failLoad = reject;
      work({ draco, ktx2 }).then(resolve, reject);
    });
  } finally {
    draco.dispose();
    ktx2.dispose();
    // Other code takes a global `Worker` as the sign of a browser.
    scope.Worker = Worker;
  }
}

let turn: Promise<unknown> = Promise.resolve();

/** Lends `work` the decoders. Calls take turns, since each borrows the global `Worker`. */
export function withDecoders<Result>(
  renderer: WebGPURenderer,
  work: (decoders: Decoders) => Promise<Result>,
): Promise<Result> {
  const result = turn.then(() => run(renderer, work));
  turn = result.catch(() => undefined);
  return result;
}
