#!/usr/bin/env node
// Dawn and the graphics drivers write warnings straight to the process's standard error, and can crash. So the
// program runs in a child whose standard error is held back, and this process prints what is meant for the user.
import { fork } from 'node:child_process';
import { nativeEnvironment } from './native-install.js';
import { INTERRUPTED, reportFailure } from './report.js';

const KEPT_DRIVER_CHARACTERS = 2000;

function launch(): void {
  const child = fork(new URL('./run.js', import.meta.url), process.argv.slice(2), {
    env: { ...process.env, ...nativeEnvironment() },
    stdio: ['inherit', 'inherit', process.env.RTGI_DEBUG ? 'inherit' : 'pipe', 'ipc'],
  });
  let driverOutput = '';
  let explained = false;
  child.stderr?.on('data', (text) => (driverOutput = `${driverOutput}${text}`.slice(-KEPT_DRIVER_CHARACTERS)));
  child.on('message', ({ text, fatal }: { text: string; fatal: boolean }) => {
    explained ||= fatal;
    console.error(text);
  });
  child.on('close', (code, signal) => {
    process.exitCode = code ?? 1;
    if (code === 0 || code === INTERRUPTED || explained) return;
    const lastWords = driverOutput.trim().split('\n').at(-1);
    reportFailure(`the renderer stopped (${signal ?? `exit code ${code}`}); RTGI_DEBUG=1 shows more. ${lastWords}`);
  });
}

try {
  launch();
} catch (error) {
  reportFailure(error);
}
