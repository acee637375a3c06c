import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';

/** Starts the built `rtgi`, which `npm test` builds first. `done` has its exit code and all that it printed. */
export function startCli(args: string[], options = {}) {
  const child = spawn(
    process.execPath,
    [fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url)), ...args],
    options,
  );
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  return { child, done: once(child, 'close').then(([code]) => ({ code, ...output })) };
}
