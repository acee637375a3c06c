// Writes NAME.gen.ts beside each NAME.wesl: its kernels, its structs and constants that are marked `// @host`,
// and, under a `// @host source` line, its linked WGSL.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { linkModule, readModules, SOURCE_ROOT, type LinkedModule } from './link.js';
import { structSource } from './structs.js';

const DECLARATIONS_FILE = 'gpu/declarations.gen.ts';
const declarationNames = new Map<string, string>();

function writeIfChanged(file: string, text: string): void {
  const target = path.join(SOURCE_ROOT, file);
  if (!existsSync(target) || readFileSync(target, 'utf8') !== text) writeFileSync(target, text);
}

/** Kernels share most of their text, so each declaration is stored once and a kernel lists its own. */
function codeSource({ declarations }: LinkedModule): string {
  for (const text of declarations)
    if (!declarationNames.has(text)) declarationNames.set(text, `d${declarationNames.size}`);
  return `[${declarations.map((text) => `wgsl.${declarationNames.get(text)}`).join(', ')}]`;
}

function kernelSources(linked: LinkedModule): string[] {
  const overrides = linked.reflection.overrides.map(({ name }) => `'${name}'`).join(' | ') || 'never';
  return linked.kernels.map((kernel) => {
    const names = Object.keys(kernel.bindings).map((name) => `'${name}'`);
    const fields = JSON.stringify(kernel).slice(1);
    return `export const ${kernel.entry}: Kernel<${names.join(' | ')}, ${overrides}> = { code, ${fields};`;
  });
}

function hostSources(text: string, linked: LinkedModule): string[] {
  return [...text.matchAll(/^(?:const (\w+)[^=]*= (\S+?)u?;|struct (\w+) \{) \/\/ @host/gm)].map(
    ([, constant, value, struct]) =>
      constant
        ? `export const ${constant} = ${value};`
        : structSource(linked.reflection.structs.find(({ name }) => name === struct)!),
  );
}

async function buildModule(modules: Record<string, string>, file: string): Promise<void> {
  const text = modules[file];
  const linked = await linkModule(modules, file);
  const gpu = path.posix.relative(path.posix.dirname(file), 'gpu') || '.';
  const from = gpu.startsWith('.') ? gpu : `./${gpu}`;
  const exportsSource = text.includes('// @host source');
  const host = hostSources(text, linked);
  const lines = [`// Generated from ${path.posix.basename(file)}.`];
  if (host.some((source) => source.includes('Struct<'))) lines.push(`import type { Struct } from '${from}/struct.js';`);
  if (linked.kernels.length > 0) lines.push(`import type { Kernel } from '${from}/kernel.js';`);
  if (linked.kernels.length > 0 || exportsSource) {
    lines.push(`import * as wgsl from '${from}/declarations.gen.js';`);
    lines.push(`${exportsSource ? 'export ' : ''}const code: readonly string[] = ${codeSource(linked)};`);
  }
  writeIfChanged(file.replace(/\.wesl$/, '.gen.ts'), [...lines, ...kernelSources(linked), ...host, ''].join('\n'));
}

const modules = readModules();
for (const file of Object.keys(modules).filter((name) => /@compute|\/\/ @host/.test(modules[name]))) {
  try {
    await buildModule(modules, file);
  } catch (error) {
    console.error(`${file}: ${(error as Error).message}`);
    process.exitCode = 1;
  }
}
const table = [...declarationNames].map(([text, name]) => `export const ${name}: string = ${JSON.stringify(text)};\n`);
writeIfChanged(DECLARATIONS_FILE, table.join(''));
