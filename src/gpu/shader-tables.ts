// What the modules of the shader build call. Kernels share most of their text, so each declaration is stored once, as a row of a table.
import type { BindingLayout, Kernel } from './kernel.js';

export const nameOf = (declaration: string): string =>
  /\b(?:fn|struct|const|alias|override|var(?:<[^>]*>)?) ?(\w+)/.exec(declaration)?.[1] ?? '';

export interface Row {
  text: string;
  name: string;
  /** The names that it uses and that start with a capital. Only top-level names do, so no scopes need to be read. */
  uses: string[];
}

export interface Table {
  rows: Row[];
  /** Of rows with one name, it has the last. */
  byName: Map<string, Row>;
}

export function tableOf(declarations: readonly string[]): Table {
  const rows = declarations.map((text) => ({
    text,
    name: nameOf(text),
    uses: text.match(/(?<![.\w])[A-Z]\w*\b(?!:)/g) ?? [],
  }));
  return { rows, byName: new Map(rows.map((row) => [row.name, row])) };
}

/** A table, and the numbers of some of its rows. */
export type Selection = [table: Table, listed: number[]];

/** The listed rows, and all that they use. A name means the listed row that has it, or else the first table's. */
export function rowsOf(...selections: Selection[]): string[] {
  const listed = selections.flatMap(([{ rows }, numbers]) => numbers.map((number) => rows[number]));
  const taken = new Map(listed.map((row) => [row.name, row]));
  const tables = selections.map(([{ byName }]) => byName);
  // This runs for every kernel as the page loads, before it has been optimised, so it uses no iterators.
  taken.forEach(({ uses }) => {
    for (let i = 0; i < uses.length; i++) {
      for (let k = 0; k < tables.length && !taken.has(uses[i]); k++) {
        const row = tables[k].get(uses[i]);
        if (row) taken.set(row.name, row);
      }
    }
  });
  return Array.from(taken.values(), ({ text }) => text);
}

/** A binding's address space and access, its name, its type and that type's first parameter. */
export const BINDING = /^(?:@group\S+\))?var(?:<(storage|uniform),?(\w*)> ?| )(\w+): ?(\w+)<?(\w*)/;

/** Gives the bindings among `declarations` their numbers, from 0 up. */
export function withBindingNumbers(declarations: readonly string[]): string[] {
  let count = 0;
  return declarations.map((text) => (BINDING.test(text) ? `@group(0)@binding(${count++})${text}` : text));
}

export const withoutBindings = (declarations: readonly string[]): string[] =>
  declarations.filter((text) => !BINDING.test(text));

/** What an entry point does with a binding. A texture that it does not filter may have 32-bit floats. */
export const [UNUSED, USED, FILTERED] = ['0', '1', '2'];

function layoutOf([, space, access, , type, format]: string[], use: string): Omit<BindingLayout, 'binding'> {
  if (space === 'uniform') return { buffer: { type: space } };
  if (space) return { buffer: { type: access === 'read_write' ? 'storage' : 'read-only-storage' } };
  if (type.startsWith('sampler')) return { sampler: type === 'sampler' ? {} : { type: 'comparison' } };
  const viewDimension = /(\dd|cube).*/.exec(type)![0].replace('_', '-') as GPUTextureViewDimension;
  if (type.includes('storage')) return { storageTexture: { format: format as GPUTextureFormat, viewDimension } };
  const sampleTypes: Record<string, GPUTextureSampleType> = {
    f32: use === FILTERED ? 'float' : 'unfilterable-float',
    u32: 'uint',
    i32: 'sint',
  };
  return { texture: { sampleType: sampleTypes[format] ?? 'depth', viewDimension } };
}

/** `uses` has a character for each binding of `code`. One that has been renamed ends in a comment with the host's name for it. */
export function kernelOf(
  code: Kernel['code'],
  entry: string,
  workgroup: Kernel['workgroup'],
  uses: string,
): Kernel<string, never> {
  const bindings: Kernel['bindings'] = {};
  for (const [binding, text] of code.filter((declaration) => declaration.startsWith('@group')).entries()) {
    const parts = BINDING.exec(text)!;
    if (uses[binding] !== UNUSED)
      bindings[text.split('//')[1] ?? parts[3]] = { binding, ...layoutOf(parts, uses[binding]) };
  }
  return { code, entry, workgroup, bindings };
}

/** The minifier's names. Top-level ones start with a capital and locals with a small letter, so neither hides the other. */
export const globalName = (index: number): string =>
  String.fromCharCode(65 + (index % 26)) + (index < 26 ? '' : Math.floor(index / 26 - 1).toString(36));
export const localName = (index: number): string =>
  String.fromCharCode(97 + (index % 26)) + (index < 26 ? '' : Math.floor(index / 26));

/**
 * The commonest phrases of minified tables, by their marks. One character costs gzip less than a reference to an earlier
 * phrase does. WGSL has none of these characters, and JavaScript's minifiers leave them unescaped.
 */
export const PHRASES: Record<string, string> = {
  "'": 'return ',
  '\x01': '\nfn #($:',
  '\x02': 'select(',
  '\x03': 'vec3f',
  '\x04': 'var $=',
  '\x05': ',$:',
  '\x06': 'vec4f',
  '\x09': 'vec2f(',
  '\x0e': 'textureLoad(',
  '\x0f': ')->',
  '\x10': 'max(',
  '\x11': '\nstruct #{',
  '\x12': 'vec2u',
  '\x13': 'saturate(',
  '\x14': 'bitcast<',
  '\x15': '}\n@compute@workgroup_size',
  '\x16': 'f32',
  '\x17': 'vec4u',
  '\x18': ';?',
  '\x19': 'vec2i',
  '\x1a': '\nvar #:texture_2d<',
  '\x1c': ';}',
  '\x1d': '&&',
  '\x1e': 'u32',
  '\x1f': 'if ',
  '\x7f': '.normal',
};

/**
 * The rows of a minified table. Gzip cannot foresee a name that counts up, so declarations leave theirs out: `#` is the
 * next top-level name, `$` the row's next local, and `?` a `let` of that local.
 */
export function expandTable(text: string, firstGlobal: number): string[] {
  let [globals, locals] = [firstGlobal, 0];
  const expand = (mark: string): string => {
    if (mark === '\n') locals = 0;
    if (mark === '#') return globalName(globals++);
    if (mark === '$') return localName(locals++);
    return mark === '?' ? `let ${localName(locals++)}=` : mark;
  };
  const spelled = text.replace(/[^ -~\n]|'/g, (mark) => PHRASES[mark]);
  return spelled.replace(/[\n#$?]/g, expand).split('\n');
}
