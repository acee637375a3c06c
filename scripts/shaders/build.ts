// Writes NAME.gen.ts beside each NAME.wesl: its kernels, its structs and constants that are marked `// @host`,
// and, under a `// @host source` line, its linked WGSL.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { getOrCreate } from '../../src/util/maps.js';
import { linkModule, readModules, SOURCE_ROOT, type LinkedModule } from './link.js';
import { structSource } from './structs.js';

/** Each table holds the declarations that only modules of its folders share. The first that fits is taken. */
const TABLES = [
  // A page downloads these only if it uses the path tracer.
  { name: 'paths', file: 'render/paths/declarations.gen.ts', folders: ['render/path-tracer/', 'render/stills/'] },
  { name: 'wgsl', file: 'gpu/declarations.gen.ts', folders: [''] },
];

type Table = (typeof TABLES)[number];

/** The modules whose code has each declaration, and the name that it is stored under. */
const declarations = new Map<string, { name: string; users: string[] }>();

/** A declaration that only one module uses is in no table, and stands in that module. */
function tableOf(text: string): Table | undefined {
  const { users } = declarations.get(text)!;
  if (users.length === 1) return undefined;
  return TABLES.find(({ folders }) => users.every((user) => folders.some((folder) => user.startsWith(folder))));
}

function importPath(from: string, to: string): string {
  const relative = path.posix.relative(path.posix.dirname(from), to.replace(/\.ts$/, '.js'));
  return relative.startsWith('.') ? relative : `./${relative}`;
}

function writeIfChanged(file: string, text: string): void {
  const target = path.join(SOURCE_ROOT, file);
  if (!existsSync(target) || readFileSync(target, 'utf8') !== text) writeFileSync(target, text);
}

/** Kernels share most of their text, so each declaration is stored once and a kernel lists its own. */
function codeSource(linked: LinkedModule): string {
  const entries = linked.declarations.map((text) => {
    const table = tableOf(text);
    return table ? `${table.name}.${declarations.get(text)!.name}` : JSON.stringify(text);
  });
  return `[${entries.join(', ')}]`;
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

const exportsSource = (text: string): boolean => text.includes('// @host source');
const hasCode = (text: string, linked: LinkedModule): boolean => linked.kernels.length > 0 || exportsSource(text);

function moduleSource(file: string, text: string, linked: LinkedModule): string {
  const host = hostSources(text, linked);
  const lines = [`// Generated from ${path.posix.basename(file)}.`];
  if (host.some((source) => source.includes('Struct<')))
    lines.push(`import type { Struct } from '${importPath(file, 'gpu/struct.ts')}';`);
  if (linked.kernels.length > 0) lines.push(`import type { Kernel } from '${importPath(file, 'gpu/kernel.ts')}';`);
  if (hasCode(text, linked)) {
    for (const table of new Set(linked.declarations.map(tableOf)))
      if (table) lines.push(`import * as ${table.name} from '${importPath(file, table.file)}';`);
    lines.push(`${exportsSource(text) ? 'export ' : ''}const code: readonly string[] = ${codeSource(linked)};`);
  }
  return [...lines, ...kernelSources(linked), ...host, ''].join('\n');
}

async function reportingFaults(file: string, work: () => Promise<void> | void): Promise<void> {
  try {
    await work();
  } catch (error) {
    console.error(`${file}: ${(error as Error).message}`);
    process.exitCode = 1;
  }
}

const modules = readModules();
const linkedModules = new Map<string, LinkedModule>();
for (const file of Object.keys(modules).filter((name) => /@compute|\/\/ @host/.test(modules[name]))) {
  await reportingFaults(file, async () => {
    const linked = await linkModule(modules, file);
    linkedModules.set(file, linked);
    for (const text of hasCode(modules[file], linked) ? linked.declarations : [])
      getOrCreate(declarations, text, () => ({ name: `d${declarations.size}`, users: [] })).users.push(file);
  });
}
for (const [file, linked] of linkedModules) {
  await reportingFaults(file, () =>
    writeIfChanged(file.replace(/\.wesl$/, '.gen.ts'), moduleSource(file, modules[file], linked)),
  );
}
for (const table of TABLES) {
  const own = [...declarations].filter(([text]) => tableOf(text) === table);
  const lines = own.map(([text, { name }]) => `export const ${name}: string = ${JSON.stringify(text)};\n`);
  writeIfChanged(table.file, lines.join(''));
}
