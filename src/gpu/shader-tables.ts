// What the modules of the shader build call. Kernels share most of their text, so each declaration is stored once, as a row of a table.
import type { BindingLayout, Kernel } from './kernel.js';

/** A table, and the lengths of the runs of its rows that are skipped and taken in turn. */
type Selection = [table: readonly string[], runs: readonly number[]];

export function rowsOf(...selections: Selection[]): string[] {
  return selections.flatMap(([table, runs]) => {
    let end = 0;
    return runs.flatMap((length, i) => {
      end += length;
      return i % 2 === 1 ? table.slice(end - length, end) : [];
    });
  });
}

/** A binding's address space and access, its name, its type and that type's first parameter. */
export const BINDING = /^(?:@group\S+\))?var(?:<(storage|uniform),?(\w*)> ?| )(\w+): ?(\w+)<?(\w*)/;

/** Gives the bindings among `declarations` their numbers, from 0 up. */
export function withBindingNumbers(declarations: readonly string[]): string[] {
  let count = 0;
  return declarations.map((text) => (BINDING.test(text) ? `@group(0)@binding(${count++})${text}` : text));
}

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
  return text.replace(/[\n#$?]/g, expand).split('\n');
}
