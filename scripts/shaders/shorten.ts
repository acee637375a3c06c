// tsx scripts/shaders/shorten.ts FOLDER: replaces the shader modules of a compiled `src` with minified ones.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { transformWithOxc } from 'vite';
import { contractTable } from './contract.js';
import { minifyProgram } from './minify.js';
import { modulesOf } from './modules.js';
import { linkProgram } from './program.js';

const modules = modulesOf(minifyProgram(await linkProgram()), (rows) => {
  const [text, firstGlobal] = contractTable(rows);
  return `expandTable(\`${text}\`, ${firstGlobal})`;
});
for (const [file, text] of modules) {
  const { code } = await transformWithOxc(text, file);
  writeFileSync(path.join(process.argv[2], file.replace(/\.ts$/, '.js')), code);
}
