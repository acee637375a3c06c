// Compiles the package, and minifies its shaders. `src/` becomes `dist/`, and `demo/` becomes `dist/demo/`.
import { execSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const COMPILED = 'build/package';

/** Copies a compiled folder, and corrects its imports of the other one for the new layout. */
function copy(from, to, correct) {
  for (const file of readdirSync(from, { recursive: true }).filter((name) => /\.(js|d\.ts)$/.test(name))) {
    mkdirSync(dirname(join(to, file)), { recursive: true });
    writeFileSync(join(to, file), correct(readFileSync(join(from, file), 'utf8')));
  }
}

rmSync(COMPILED, { recursive: true, force: true });
execSync('tsc -p tsconfig.build.json', { stdio: 'inherit' });
execSync(`tsx scripts/shaders/shorten.ts ${COMPILED}/src`, { stdio: 'inherit' });
// Vite empties `dist/viewer` when it builds the viewer.
mkdirSync('dist', { recursive: true });
for (const name of readdirSync('dist')) if (name !== 'viewer') rmSync(join('dist', name), { recursive: true });
copy(`${COMPILED}/src`, 'dist', (code) => code.replaceAll('../../demo/', '../demo/'));
copy(`${COMPILED}/demo`, 'dist/demo', (code) => code.replaceAll('../src/', '../'));
