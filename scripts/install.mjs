// Installs the dependencies if they are missing or out of date. It runs before there are any, so it is plain JavaScript.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

const installed = statSync('node_modules/.package-lock.json', { throwIfNoEntry: false });
if (!installed || installed.mtimeMs < statSync('package-lock.json').mtimeMs) {
  const command = `npm ${installed ? 'install' : 'ci'} --include=dev --no-audit --no-fund`;
  process.exitCode = spawnSync(command, { shell: true, stdio: 'inherit' }).status ?? 1;
}
