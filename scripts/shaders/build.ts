// Writes NAME.gen.ts beside each NAME.wesl: its kernels, its structs and constants that are marked `// @host`,
// and, under a `// @host source` line, its linked WGSL. The text itself goes into the tables.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { isLibrary, SOURCE_ROOT } from './link.js';
import { layoutRows, linkProgram, SHAPES_MODULE, type Shader } from './program.js';
import { structSource } from './structs.js';
import { fileOfTable, tableSource } from './tables.js';

/** Returns the expression that gives some rows of the tables. */
type Rows = (rows: readonly string[]) => string;

const { shaders, shapeCode, tables } = await linkProgram();

function importPath(from: string, to: string): string {
  const relative = path.posix.relative(path.posix.dirname(from), to.replace(/\.ts$/, '.js'));
  return relative.startsWith('.') ? relative : `./${relative}`;
}

function writeIfChanged(file: string, text: string): void {
  const target = path.join(SOURCE_ROOT, file);
  mkdirSync(path.dirname(target), { recursive: true });
  if (!existsSync(target) || readFileSync(target, 'utf8') !== text) writeFileSync(target, text);
}

function kernelSources({ code, text, kernels, reflection }: Shader, rows: Rows): string[] {
  if (code.length === 0) return [];
  const overrides = reflection.overrides.map(({ name }) => `'${name}'`).join(' | ') || 'never';
  return [
    `${isLibrary(text) ? 'export ' : ''}const code: readonly string[] = ${rows(code)};`,
    ...kernels.map((kernel) => {
      const names = Object.keys(kernel.bindings).map((name) => `'${name}'`);
      const values = `code, '${kernel.entry}', [${kernel.workgroup.join(', ')}], ${rows(layoutRows(kernel))}`;
      return `export const ${kernel.entry}: Kernel<${names.join(' | ')}, ${overrides}> = /* @__PURE__ */ kernelOf(${values});`;
    }),
  ];
}

function hostSources({ text, reflection }: Shader): string[] {
  return [...text.matchAll(/^(?:const (\w+)[^=]*= (\S+?)u?;|struct (\w+) \{) \/\/ @host/gm)].map(
    ([, constant, value, struct]) =>
      constant
        ? `export const ${constant} = ${value};`
        : structSource(reflection.structs.find(({ name }) => name === struct)!),
  );
}

function writeModule(file: string, statementsOf: (rows: Rows) => string[]): void {
  const used = new Set<string>();
  const body = statementsOf((rows) => tables.expressionOf(file, rows, used)).join('\n');
  const imports = [
    body.includes('Struct<') && ['type { Struct }', 'gpu/struct.ts'],
    body.includes('kernelOf(') && ['{ kernelOf, type Kernel }', 'gpu/kernel.ts'],
    used.size > 0 && ['{ rowsOf }', 'gpu/table-rows.ts'],
    ...Array.from(used, (table) => [`{ ${table} }`, fileOfTable(table)]),
  ].flatMap((entry) => (entry ? `import ${entry[0]} from '${importPath(file, entry[1])}';` : []));
  writeIfChanged(
    file.replace(/\.wesl$/, '.gen.ts'),
    ['// Generated from the shaders.', ...imports, body, ''].join('\n'),
  );
}

for (const [file, shader] of shaders)
  writeModule(file, (rows) => [...kernelSources(shader, rows), ...hostSources(shader)]);
writeModule(SHAPES_MODULE, (rows) => {
  const entries = Array.from(shapeCode, ([empty, whole]) => `[${rows([empty])}[0], ${rows(whole)}]`);
  return [`export const shapeCode: [empty: string, whole: string[]][] = [${entries.join(', ')}];`];
});
for (const [table, rows] of tables.rowsOfTables) writeIfChanged(fileOfTable(table), tableSource(table, rows));
