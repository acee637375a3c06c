// The package as a user gets it, installed outside the checkout.
import { execFile } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { NodeIO } from '@gltf-transform/core';
import { ALL_EXTENSIONS } from '@gltf-transform/extensions';
import { preview } from 'vite';
import { expect, onTestFinished, test } from 'vitest';
import webpack from 'webpack';
import { openChromium } from '../browser/chromium.js';
import { room } from '../browser/room.js';
import { readPng } from '../support/images.js';
import { scratchFolder } from '../support/models.js';

const root = fileURLToPath(new URL('../..', import.meta.url));
const { at } = scratchFolder();
// npm hands its own settings down to scripts, the checkout's prefix among them.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(package|config_(local_)?prefix)|^NODE_ENV/.test(name)),
);
const run = async (cwd, program, ...args) => (await promisify(execFile)(program, args, { cwd, env })).stdout;

async function install(name, source) {
  mkdirSync(at(name));
  writeFileSync(at(`${name}/package.json`), '{ "type": "module" }');
  await run(at(name), 'npm', 'install', '--no-audit', '--no-fund', source);
  return at(name);
}

// A copy, with what is not yet committed, since packing builds `dist` anew while other tests use it.
const files = (await run(root, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard')).split('\0');
for (const file of files)
  if (file && existsSync(path.join(root, file))) cpSync(path.join(root, file), at(`source/${file}`));
await run(at('source'), 'git', 'init');
await run(at('source'), 'git', 'add', '.');
await run(at('source'), 'git', '-c', 'user.name=test', '-c', 'user.email=test@example.invalid', 'commit', '-m', 'Copy');
await run(at('source'), 'npm', 'ci', '--ignore-scripts', '--no-audit', '--no-fund');
mkdirSync(at('source/dist/gpu'), { recursive: true });
writeFileSync(at('source/dist/gpu/stale.js'), '');
const tarball = (await run(at('source'), 'npm', 'pack', '--silent')).trim().split('\n').at(-1);
const app = await install('app', at(`source/${tarball}`));
const openPage = await openChromium();

test.each([
  ['the tarball', async () => app],
  ['a git URL', () => install('from-git', `git+${pathToFileURL(at('source')).href}`)],
])('%s installs no native code, and runs rtgi render', async (_, installed) => {
  const folder = await installed();
  expect(['webgpu', 'sharp'].filter((name) => existsSync(path.join(folder, 'node_modules', name)))).toEqual([]);
  await run(folder, 'npx', '--no', 'rtgi', 'render', '--size', '32x18', '--frames', '2');
  const { width, data } = await readPng(path.join(folder, 'render.png'));
  expect(width).toBe(32);
  expect(new Set(data).size).toBeGreaterThan(50);
});

test('the tarball has the viewer, and nothing that an earlier build left', () => {
  const has = (file) => existsSync(path.join(app, 'node_modules/three-rtgi/dist', file));
  expect(['viewer/index.html', 'gpu/graph.js', 'gpu/stale.js'].map(has)).toEqual([true, true, false]);
});

const IMPORTS = {
  'three-rtgi': './node_modules/three-rtgi/dist/index.js',
  three: './node_modules/three/build/three.webgpu.js',
  'three/webgpu': './node_modules/three/build/three.webgpu.js',
  'three/tsl': './node_modules/three/build/three.tsl.js',
  'three/addons/': './node_modules/three/examples/jsm/',
};

async function withWebpack() {
  const config = {
    mode: 'production',
    context: app,
    entry: './page.js',
    optimization: { minimize: false },
    performance: false,
  };
  const stats = await promisify(webpack)({ ...config, output: { path: app, filename: 'bundle.js' } });
  expect(stats.toJson({ all: false, errors: true, warnings: true })).toMatchObject({ errors: [], warnings: [] });
  return '<script src="bundle.js" defer></script>';
}

test.each([
  ['webpack', withWebpack],
  [
    'an import map',
    async () =>
      `<script type="importmap">${JSON.stringify({ imports: IMPORTS })}</script><script type="module" src="page.js"></script>`,
  ],
])('with %s, workers build the BVHs, the page is lit, and code is downloaded on demand', async (_, scripts) => {
  writeFileSync(path.join(app, 'page.js'), readFileSync(path.join(root, 'test/browser/page.js')));
  await new NodeIO().registerExtensions(ALL_EXTENSIONS).write(path.join(app, 'room.glb'), room());
  writeFileSync(path.join(app, 'index.html'), `<!doctype html><link rel="icon" href="data:,">${await scripts()}`);
  const server = await preview({
    root: app,
    logLevel: 'error',
    build: { outDir: '.' },
    preview: { host: '127.0.0.1', port: 0 },
  });
  onTestFinished(() => server.close());
  const { page, seen } = await openPage(server.resolvedUrls.local[0]);
  const url = await page.evaluate(() => window.renderModel({ url: 'room.glb', width: 32, height: 24, frames: 1 }));
  expect(seen.workers).toBeGreaterThan(0);
  expect(new Set((await readPng(Buffer.from(url.split(',')[1], 'base64'))).data).size).toBeGreaterThan(50);
  // The code for this is downloaded on first use.
  expect(await page.evaluate(async () => (await window.castAhead())[0].hit.distance)).toBeGreaterThan(0);
});
