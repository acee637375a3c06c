import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { DEBUG_VIEWS } from '../src/index.js';
import { resolveSettings } from '../src/engine/settings.js';
import { DEFAULT_OBJECT_SETTINGS } from '../src/three/sync/object-settings.js';

const at = (...names) => path.join(fileURLToPath(new URL('..', import.meta.url)), ...names);
const pages = [
  'README.md',
  ...readdirSync(at('docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];
const textOf = (page) => readFileSync(at(page), 'utf8');

/** What the manual's code takes as given. */
const GIVEN = `
import type * as THREE from 'three/webgpu';
declare global {
  const THREE: typeof import('three/webgpu');
  const renderer: THREE.WebGPURenderer, scene: THREE.Scene, camera: THREE.PerspectiveCamera;
  const mesh: THREE.Mesh, material: THREE.MeshStandardNodeMaterial, texture: THREE.Texture, gltf: { scene: THREE.Group; animations: THREE.AnimationClip[] };
  const gi: import('three-rtgi').RTGI;
  const controls: import('three/addons/controls/OrbitControls.js').OrbitControls;
  const device: GPUDevice, depth: GPUTexture, normal: GPUTexture, color: GPUTexture;
  const world_from_object: number[], world_from_view: number[], clip_from_view: number[];
}`;

test('the code in the manual compiles against the built package', () => {
  const folder = at('build/manual');
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  const files = pages.flatMap((page) =>
    [...textOf(page).matchAll(/```(js|tsx?)\n(.*?)```/gs)].map(([, language, code], i) => {
      const name = `${path.basename(page, '.md')}-${i}.${language === 'tsx' ? 'tsx' : 'ts'}`;
      writeFileSync(path.join(folder, name), `${code}export {};\n`);
      return name;
    }),
  );
  expect(files.length).toBeGreaterThan(10);
  writeFileSync(path.join(folder, 'given.ts'), GIVEN);
  const compilerOptions = {
    noEmit: true,
    strict: false,
    noUnusedLocals: false,
    noUnusedParameters: false,
    rootDir: '.',
    jsx: 'react-jsx',
  };
  const config = { extends: '../../tsconfig.json', compilerOptions, include: ['*.ts', '*.tsx'], exclude: [] };
  writeFileSync(path.join(folder, 'tsconfig.json'), JSON.stringify(config));
  const compiler = at('node_modules/typescript/bin/tsc');
  expect(spawnSync(process.execPath, [compiler, '-p', folder], { encoding: 'utf8' })).toMatchObject({
    stdout: '',
    status: 0,
  });
});

test('every link leads to a file of the package, and to a heading in it', () => {
  const headingsOf = (file) =>
    [...textOf(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replaceAll(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const { files } = JSON.parse(textOf('package.json'));
  const broken = pages.flatMap((page) =>
    [...textOf(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)]
      .filter(([, target, heading]) => {
        const file = target ? path.join(path.dirname(page), target) : path.normalize(page);
        const isPacked = [...files, 'README.md', 'LICENSE'].includes(file.split(path.sep)[0]);
        return !isPacked || !existsSync(at(file)) || (heading && !headingsOf(file).includes(heading));
      })
      .map(([link]) => `${page}: ${link}`),
  );
  expect(broken).toEqual([]);
});

test('every option, object setting and debug view is in the manual, whose pictures take under 3 MB', () => {
  const names = [...Object.keys({ ...resolveSettings({}), ...DEFAULT_OBJECT_SETTINGS }), ...DEBUG_VIEWS];
  expect(names.filter((name) => !textOf('docs/options.md').includes(`\`${name}\``))).toEqual([]);
  const sizes = readdirSync(at('docs/pictures')).map((name) => statSync(at('docs/pictures', name)).size);
  expect(sizes.reduce((a, b) => a + b)).toBeLessThan(3e6);
});
