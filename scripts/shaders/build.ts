// Writes the modules of the shaders into `src`, with their names as they are written.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { SOURCE_ROOT } from './link.js';
import { HEADER, modulesOf } from './modules.js';
import { linkProgram } from './program.js';

function writeIfChanged(file: string, text: string): void {
  const target = path.join(SOURCE_ROOT, file);
  mkdirSync(path.dirname(target), { recursive: true });
  if (!existsSync(target) || readFileSync(target, 'utf8') !== text) writeFileSync(target, text);
}

const modules = modulesOf(await linkProgram(), (rows) => `\`${rows.join('\n')}\`.split('\\n')`);
for (const [file, text] of modules) writeIfChanged(file, text);

// Git ignores these modules, so one would stay behind when its shader is moved or deleted.
for (const file of readdirSync(SOURCE_ROOT, { recursive: true, encoding: 'utf8' })) {
  if (!file.endsWith('.gen.ts') || modules.has(file.replaceAll(path.sep, '/'))) continue;
  const target = path.join(SOURCE_ROOT, file);
  if (readFileSync(target, 'utf8').startsWith(HEADER)) rmSync(target);
}
