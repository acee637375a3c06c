// Writes the TypeScript side of a WGSL struct: its type, its size and a function that stores one.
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

/** Statements that store `value` at the word `at`. A matrix is column-major, with no padding in `value`. */
function stores(type: TypeInfo, value: string, at: number): string[] {
  if (type.isStruct) {
    return (type as StructInfo).members.flatMap((m) => stores(m.type, `${value}.${m.name}`, at + m.offset / 4));
  }
  if (type.isArray) {
    const { count, stride, format } = type as ArrayInfo;
    return Array.from({ length: count }, (_, i) => stores(format, `${value}[${i}]`, at + (i * stride) / 4)).flat();
  }
  const store = (word: number, source: string): string => `w.${wordsOf(type)}[at + ${at + word}] = ${source};`;
  const shape = /^(?:vec|mat(\d)x)(\d)/.exec(type.name);
  if (!shape) return [store(0, value)];
  const rows = Number(shape[2]);
  const columnStride = rows === 3 ? 4 : rows;
  return Array.from({ length: Number(shape[1] ?? 1) * rows }, (_, i) =>
    store(Math.floor(i / rows) * columnStride + (i % rows), `${value}[${i}]`),
  );
}

export function structSource(struct: StructInfo): string {
  const offsets = Object.fromEntries(struct.members.map((member) => [member.name, member.offset]));
  return `export type ${struct.name} = ${valueType(struct)};
export const ${struct.name}: Struct<${struct.name}> = {
  bytes: ${struct.size},
  offsets: ${JSON.stringify(offsets)},
  write(w, at, v) { ${stores(struct, 'v', 0).join(' ')} },
};`;
}
