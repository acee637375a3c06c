// Writes src/bvh/blas/worker.gen.ts: the build worker as one script in a string. Run it after the shader build.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { build } from 'vite';

const entry = fileURLToPath(new URL('../src/bvh/blas/worker.ts', import.meta.url));
const target = entry.replace(/\.ts$/, '.gen.ts');

const result = await build({
  configFile: false,
  logLevel: 'warn',
  build: { write: false, target: 'es2022', lib: { entry, formats: ['iife'], name: 'worker' } },
});
const [bundle] = [result].flat();
if (!('output' in bundle)) throw new Error('The worker was not bundled');

const text = `// Generated from worker.ts.\nexport const workerSource: string = ${JSON.stringify(bundle.output[0].code)};\n`;
if (!existsSync(target) || readFileSync(target, 'utf8') !== text) writeFileSync(target, text);
