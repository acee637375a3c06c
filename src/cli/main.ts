#!/usr/bin/env node
// Dawn and the graphics drivers write warnings straight to the process's standard error, and can crash. So the
// program runs in a child whose standard error is dropped, and this process prints what is meant for the user.
import { fork } from 'node:child_process';
import { nativeEnvironment } from './native-install.js';
import { DAMAGED_INPUT, INTERRUPTED, reportFailure } from './report.js';
import { checkThreeVersion } from './three-version.js';

/** Only rendering here needs native code: the viewer renders in the browser. */
function needsNativeCode([command = 'help', ...rest]: string[]): boolean {
  return !/^(view|help|-.*)$/.test(command) && !rest.some((word) => word === '-h' || word === '--help');
}

function launch(): void {
  const words = process.argv.slice(2);
  const child = fork(new URL('./run.js', import.meta.url), words, {
    env: { ...process.env, ...(needsNativeCode(words) && nativeEnvironment()) },
    stdio: ['inherit', 'inherit', process.env.RTGI_DEBUG ? 'inherit' : 'ignore', 'ipc'],
  });
  let explained = false;
  child.on('message', ({ text, fatal }: { text: string; fatal: boolean }) => {
    explained ||= fatal;
    console.error(text);
  });
  child.on('close', (code, signal) => {
    process.exitCode = code ?? 1;
    if (code === 0 || code === INTERRUPTED || code === DAMAGED_INPUT || explained) return;
    reportFailure(`the renderer crashed (${signal ?? `exit code ${code}`}); RTGI_DEBUG=1 shows more`);
  });
}

try {
  checkThreeVersion();
  launch();
} catch (error) {
  reportFailure(error);
}
