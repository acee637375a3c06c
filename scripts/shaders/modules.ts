// The TypeScript modules of the shaders. NAME.gen.ts, beside NAME.wesl, has its kernels, its structs and constants that are
// marked `// @host`, and, under a `// @host source` line, its linked WGSL. The text itself goes into the tables.
import path from 'node:path';
import { isLibrary, usesIn } from './link.js';
import { SHAPES_MODULE, type Program, type Shader } from './program.js';
import { structSource } from './structs.js';
import { fileOfTable, Tables, type Selected } from './tables.js';

/** The first line of every module. */
export const HEADER = '// Generated from the shaders.';
const HELPERS = ['expandTable', 'kernelOf', 'rowsOf', 'tableOf', 'withBindingNumbers', 'withoutBindings'];

function importPath(from: string, to: string): string {
  const relative = path.posix.relative(path.posix.dirname(from), to.replace(/\.ts$/, '.js'));
  return relative.startsWith('.') ? relative : `./${relative}`;
}

const rowsSource = ({ listed }: Selected): string =>
  `/* @__PURE__ */ rowsOf(${Array.from(listed, ([table, numbers]) => `[${table}, [${numbers.join(', ')}]]`).join(', ')})`;

function kernelSources({ text, kernels, reflection }: Shader, code: Selected): string[] {
  if (code.rows.length === 0) return [];
  if (isLibrary(text)) return [`export const code: readonly string[] = ${rowsSource(code)};`];
  const overrides = reflection.overrides.map(({ name }) => `'${name}'`).join(' | ') || 'never';
  return [
    `const code = /* @__PURE__ */ withBindingNumbers(${rowsSource(code)});`,
    ...kernels.map((kernel) => {
      const names = Array.from(kernel.uses.keys(), (name) => `'${name}'`);
      const values = `code, '${kernel.entry}', [${kernel.workgroup.join(', ')}], '${usesIn(code.rows, kernel)}'`;
      return `export const ${kernel.entry}: Kernel<${names.join(' | ')}, ${overrides}> = /* @__PURE__ */ kernelOf(${values});`;
    }),
  ];
}

function hostSources({ text, reflection }: Shader): string[] {
  const marked = text.matchAll(/^(?:const (\w+)[^=]*= (\S+?)u?;|struct (\w+) \{) \/\/ @host( size)?/gm);
  return Array.from(marked, ([, constant, value, name, onlySize]) => {
    if (constant) return `export const ${constant} = ${value};`;
    const struct = reflection.structs.find((each) => each.name === name)!;
    return onlySize ? `export const ${name} = { bytes: ${struct.size} };` : structSource(struct);
  });
}

function moduleOf(file: string, statements: string[], tables: Iterable<string> = []): [string, string] {
  const body = statements.join('\n');
  const helpers = HELPERS.filter((name) => body.includes(`${name}(`));
  const imports = [
    body.includes('Struct<') && ['type { Struct }', 'gpu/struct.ts'],
    body.includes('Kernel<') && ['type { Kernel }', 'gpu/kernel.ts'],
    helpers.length > 0 && [`{ ${helpers.join(', ')} }`, 'gpu/shader-tables.ts'],
    ...Array.from(new Set(tables), (table) => [`{ ${table} }`, fileOfTable(table)]),
  ].flatMap((entry) => (entry ? `import ${entry[0]} from '${importPath(file, entry[1])}';` : []));
  return [file.replace(/\.wesl$/, '.gen.ts'), [HEADER, ...imports, body, ''].join('\n')];
}

function shapesModule({ shapeCode }: Program, tables: Tables): [string, string] {
  const imported: string[] = [];
  const entries = Array.from(shapeCode, ([empty, rows]) => {
    const [[table, number], whole] = [tables.placeOf(SHAPES_MODULE, empty), tables.select(SHAPES_MODULE, rows)];
    imported.push(table, ...whole.listed.keys());
    return `[${table}.rows[${number}].text, withoutBindings(${rowsSource(whole)})]`;
  });
  const list = `/* @__PURE__ */ (() => [${entries.join(', ')}])()`;
  return moduleOf(SHAPES_MODULE, [`export const shapeCode: [empty: string, whole: string[]][] = ${list};`], imported);
}

/** Each module's text by its path under `src`. `tableSource` returns the call that gives a table's rows. */
export function modulesOf(program: Program, tableSource: (rows: readonly string[]) => string): Map<string, string> {
  const tables = new Tables(program);
  const shaders = Array.from(program.shaders, ([file, shader]) => {
    const code = tables.select(file, shader.code);
    return moduleOf(file, [...kernelSources(shader, code), ...hostSources(shader)], code.listed.keys());
  });
  return new Map([
    ...shaders,
    shapesModule(program, tables),
    ...Array.from(tables.rowsOfTables, ([name, rows]) =>
      moduleOf(fileOfTable(name), [
        `export const ${name} = /* @__PURE__ */ tableOf(/* @__PURE__ */ ${tableSource(rows)});`,
      ]),
    ),
  ]);
}
