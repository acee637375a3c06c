// The command in a project whose packages are missing, broken or of another version.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { scratchFolder } from './support/models.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const { at, save } = scratchFolder();

/** Installs the built package, without its demo scenes, with `packages` as `{ name: { file: content } }`. */
function project(name, packages) {
  fs.cpSync(path.join(root, 'dist'), at(`${name}/dist`), {
    recursive: true,
    filter: (file) => !/dist.(viewer|demo)|\.d\.ts$/.test(file),
  });
  fs.cpSync(path.join(root, 'package.json'), at(`${name}/package.json`));
  fs.mkdirSync(at(`${name}/node_modules`));
  for (const linked of ['three', 'zod', 'commander', '@clack'].filter((each) => !(each in packages)))
    fs.symlinkSync(path.join(root, 'node_modules', linked), at(`${name}/node_modules/${linked}`), 'junction');
  for (const [own, files] of Object.entries(packages)) {
    fs.mkdirSync(at(`${name}/node_modules/${own}`));
    for (const [file, content] of Object.entries(files)) save(`${name}/node_modules/${own}/${file}`, content);
  }
  return (args, env = {}) =>
    new Promise((resolve) => {
      const options = { cwd: at(name), env: { ...process.env, NODE_PATH: '', ...env } };
      execFile(process.execPath, ['dist/cli/main.js', ...args], options, (error, _, stderr) =>
        resolve({ code: error?.code ?? 0, stderr }),
      );
    });
}

test('another version of three.js is named', async () => {
  const rtgi = project('old', { three: { 'package.json': { version: '0.170.0' } } });
  expect(await rtgi(['render'])).toEqual({
    code: 1,
    stderr: expect.stringMatching(/^rtgi: three\.js 0\.170\.0 is not supported: .*npm install three@.*\n$/),
  });
});

test('a Dawn that cannot be loaded gives one line with what it needs, and the demo scenes are not loaded before it', async () => {
  const webgpu = { 'index.js': "require('./dawn.node')", 'dawn.node': 'no library' };
  const { code, stderr } = await project('broken', { webgpu, sharp: { 'index.js': '' } })(['render']);
  expect(stderr).toMatch(
    /^rtgi: the package webgpu cannot be loaded: it needs .*(glibc 2\.34|macOS 15|Visual C\+\+).*\n$/,
  );
  expect(code).toBe(1);
});

test('the native packages are installed once though npm writes no lock file, and again after a failure', async () => {
  fs.mkdirSync(at('bin'));
  const script = `fs.mkdirSync('node_modules', { recursive: true }); fs.appendFileSync('runs', 'x'); process.exit(Number(fs.statSync('runs').size === 1))`;
  fs.chmodSync(save('bin/npm', `#!/bin/sh\nexec node -e "${script}"`), 0o755);
  save('bin/npm.cmd', `@node -e "${script}"`);
  const rtgi = project('bare', {});
  const env = { PATH: at('bin') + path.delimiter + process.env.PATH, XDG_CACHE_HOME: at('cache') };
  const installs = [];
  for (let run = 0; run < 3; run++)
    installs.push((await rtgi(['render', 'gone.glb'], env)).stderr.includes('installing'));
  expect(installs).toEqual([true, true, false]);
});
