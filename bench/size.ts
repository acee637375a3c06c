// npm run bench -- size: what a browser downloads of ours, minified and gzipped, if it uses every export.
import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import type { Rolldown } from 'vite';
import { describe } from './rig.js';

export async function run(): Promise<void> {
  const { build } = await import('vite');
  const entry = fileURLToPath(new URL('../src/index.js', import.meta.url));
  const [{ output }] = (await build({
    configFile: false,
    logLevel: 'error',
    build: {
      write: false,
      lib: { entry, formats: ['es'] },
      rolldownOptions: { external: /^three/, output: { minify: true } },
    },
  })) as Rolldown.RolldownOutput[];
  const value = gzipSync(output[0].code, { level: 9 }).length / 1000;
  console.log(describe({ name: 'three-rtgi, gzipped', value, atMost: 120, unit: ' KB' }));
}
