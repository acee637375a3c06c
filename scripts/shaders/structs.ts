// Writes the TypeScript side of a WGSL struct: its type, its size, its members' offsets and a function that stores one.
import type { ArrayInfo, StructInfo, TemplateInfo, TypeInfo } from 'wgsl_reflect/wgsl_reflect.module.js';

function wordsOf(type: TypeInfo): string {
  const scalar = (type as TemplateInfo).format?.name ?? type.name;
  if (/^u32|\du$/.test(scalar)) return 'u32';
  return /^i32|\di$/.test(scalar) ? 'i32' : 'f32';
}

function valueType(type: TypeInfo): string {
  if (type.isStruct)
    return `{ ${(type as StructInfo).members.map((m) => `${m.name}: ${valueType(m.type)}`).join('; ')} }`;
  if (type.isArray) return `ReadonlyArray<${valueType((type as ArrayInfo).format)}>`;
  return /^(vec|mat)/.test(type.name) ? 'ArrayLike<number>' : 'number';
}

/**
 * Statements that store `value` at the word `at`, after the loops' `indices`. A matrix is column-major, with no padding in
 * `value`. Arrays and matrices are stored by loops, which are much less to download.
 */
function stores(type: TypeInfo, value: string, at: number, indices: string[] = []): string[] {
  if (type.isStruct) {
    return (type as StructInfo).members.flatMap((m) =>
      stores(m.type, `${value}.${m.name}`, at + m.offset / 4, indices),
    );
  }
  const index = `i${indices.length}`;
  const loop = (count: number, body: string[]): string[] => [
    `for (let ${index} = 0; ${index} < ${count}; ${index}++) { ${body.join(' ')} }`,
  ];
  if (type.isArray) {
    const { count, stride, format } = type as ArrayInfo;
    return loop(count, stores(format, `${value}[${index}]`, at, [...indices, `${stride / 4} * ${index}`]));
  }
  const store = (word: number | string, source: string): string =>
    `w.${wordsOf(type)}[${['at', ...indices, typeof word === 'number' ? at + word : `${at} + ${word}`].join(' + ')}] = ${source};`;
  const shape = /^(?:vec|mat(\d)x)(\d)/.exec(type.name);
  if (!shape) return [store(0, value)];
  const rows = Number(shape[2]);
  if (!shape[1]) return Array.from({ length: rows }, (_, i) => store(i, `${value}[${i}]`));
  const word = rows === 3 ? `${index} + Math.floor(${index} / 3)` : index;
  return loop(Number(shape[1]) * rows, [store(word, `${value}[${index}]`)]);
}

export function structSource(struct: StructInfo): string {
  const offsets = Object.fromEntries(struct.members.map((member) => [member.name, member.offset]));
  return `export type ${struct.name} = ${valueType(struct)};
export const ${struct.name}: Struct<${struct.name}> = {
  bytes: ${struct.size},
  write(w, at, v) { ${stores(struct, 'v', 0).join(' ')} },
};
/** Each member's offset, in bytes. */
export const ${struct.name}Offsets = ${JSON.stringify(offsets)};`;
}
