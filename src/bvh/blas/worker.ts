// The entry point of a build worker, in a browser or in Node. scripts/bundle-worker.ts turns it into a string.
import { buffersOf, STAGES, type StageMessage } from './stages.js';

// Node's port has the browser's `addEventListener` and `postMessage`.
const nodePort: unknown = globalThis.process?.getBuiltinModule?.('node:worker_threads').parentPort;
const port = (nodePort ?? globalThis) as MessagePort;

port.addEventListener('message', ({ data: { stage, input } }: MessageEvent<StageMessage>) => {
  const output = STAGES[stage](input as never);
  port.postMessage(output, buffersOf(output));
});
