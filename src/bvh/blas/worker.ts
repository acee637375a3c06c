// The entry point of a build worker, in a browser or in Node. scripts/bundle-worker.ts turns it into a string.
import { buildMesh, type MeshSource } from './mesh.js';

// Node's port has the browser's `addEventListener` and `postMessage`.
const nodePort: unknown = globalThis.process?.getBuiltinModule?.('node:worker_threads').parentPort;
const port = (nodePort ?? globalThis) as MessagePort;

port.addEventListener('message', ({ data }: MessageEvent<MeshSource>) => {
  const built = buildMesh(data);
  port.postMessage(built, [built.nodes.buffer, built.triangles.buffer]);
});
