// The TypeScript modules of the shaders. NAME.gen.ts, beside NAME.wesl, has its kernels, its structs and constants that are
// marked `// @host`, and, under a `// @host source` line, its linked WGSL. The text itself goes into the tables.
import path from 'node:path';
import { isLibrary, usesIn } from './link.js';
import { SHAPES_MODULE, type Program, type Shader } from './program.js';
import { structSource } from './structs.js';
import { fileOfTable, Tables, type Selection } from './tables.js';

/** The first line of every module. */
export const HEADER = '// Generated from the shaders.';
const HELPERS = ['expandTable', 'kernelOf', 'rowsOf', 'withBindingNumbers'];

function importPath(from: string, to: string): string {
  const relative = path.posix.relative(path.posix.dirname(from), to.replace(/\.ts$/, '.js'));
  return relative.startsWith('.') ? relative : `./${relative}`;
}

const rowsSource = (selections: readonly Selection[]): string =>
  `/* @__PURE__ */ rowsOf(${selections.map(({ table, runs }) => `[${table}, [${runs.join(', ')}]]`).join(', ')})`;

function kernelSources({ text, kernels, reflection }: Shader, selections: readonly Selection[]): string[] {
  if (selections.length === 0) return [];
  if (isLibrary(text)) return [`export const code: readonly string[] = ${rowsSource(selections)};`];
  const code = selections.flatMap(({ rows }) => rows);
  const overrides = reflection.overrides.map(({ name }) => `'${name}'`).join(' | ') || 'never';
  return [
    `const code = /* @__PURE__ */ withBindingNumbers(${rowsSource(selections)});`,
    ...kernels.map((kernel) => {
      const names = Array.from(kernel.uses.keys(), (name) => `'${name}'`);
      const values = `code, '${kernel.entry}', [${kernel.workgroup.join(', ')}], '${usesIn(code, kernel)}'`;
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

function moduleOf(file: string, statements: string[], selections: readonly Selection[] = []): [string, string] {
  const body = statements.join('\n');
  const helpers = HELPERS.filter((name) => body.includes(`${name}(`));
  const imports = [
    body.includes('Struct<') && ['type { Struct }', 'gpu/struct.ts'],
    body.includes('Kernel<') && ['type { Kernel }', 'gpu/kernel.ts'],
    helpers.length > 0 && [`{ ${helpers.join(', ')} }`, 'gpu/shader-tables.ts'],
    ...Array.from(new Set(selections.map(({ table }) => table)), (table) => [`{ ${table} }`, fileOfTable(table)]),
  ].flatMap((entry) => (entry ? `import ${entry[0]} from '${importPath(file, entry[1])}';` : []));
  return [file.replace(/\.wesl$/, '.gen.ts'), [HEADER, ...imports, body, ''].join('\n')];
}

/** Each module's text by its path under `src`. `tableSource` returns the call that gives a table's rows. */
export function modulesOf(program: Program, tableSource: (rows: readonly string[]) => string): Map<string, string> {
  const tables = new Tables(program);
  const shaders = Array.from(program.shaders, ([file, shader]) => {
    const selections = tables.select(file, shader.code);
    return moduleOf(file, [...kernelSources(shader, selections), ...hostSources(shader)], selections);
  });
  const shapes = Array.from(program.shapeCode, ([empty, whole]) =>
    [[empty], whole].map((rows) => tables.select(SHAPES_MODULE, rows)),
  );
  const entries = shapes.map(([empty, whole]) => `[${rowsSource(empty)}[0], ${rowsSource(whole)}]`);
  const shapeCode = `export const shapeCode: [empty: string, whole: string[]][] = [${entries.join(', ')}];`;
  return new Map([
    ...shaders,
    moduleOf(SHAPES_MODULE, [shapeCode], shapes.flat(2)),
    ...Array.from(tables.rowsOfTables, ([name, rows]) =>
      moduleOf(fileOfTable(name), [`export const ${name} = /* @__PURE__ */ ${tableSource(rows)};`]),
    ),
  ]);
}
