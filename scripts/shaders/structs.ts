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

const skip = (words: number): string[] => (words > 0 ? [`at += ${words};`] : []);

/**
 * Statements that store `value` at the word `at`, and leave `at` a whole `span` of bytes further on. They have loops and
 * no offsets, which are much less to download. A matrix is column-major, with no padding in `value`.
 */
function stores(type: TypeInfo, value: string, span: number, depth = 0): string[] {
  if (type.isStruct) {
    return (type as StructInfo).members.flatMap(({ name, type: own, offset }, i, members) =>
      stores(own, `${value}.${name}`, (members.at(i + 1)?.offset ?? span) - offset, depth),
    );
  }
  const index = `i${depth}`;
  const loop = (count: number, body: string[]): string =>
    `for (let ${index} = 0; ${index} < ${count}; ${index}++) { ${body.join(' ')} }`;
  if (type.isArray) {
    const { count, stride, format } = type as ArrayInfo;
    return [loop(count, stores(format, `${value}[${index}]`, stride, depth + 1)), ...skip((span - count * stride) / 4)];
  }
  const store = (source: string): string => `w.${wordsOf(type)}[at++] = ${source};`;
  const shape = /^(?:vec|mat(\d)x)(\d)/.exec(type.name);
  if (!shape) return [store(value), ...skip(span / 4 - 1)];
  const [columns, rows] = [Number(shape[1]), Number(shape[2])];
  if (!columns) return [...Array.from({ length: rows }, (_, i) => store(`${value}[${i}]`)), ...skip(span / 4 - rows)];
  const padding = rows === 3 ? [`if (${index} % 3 === 2) at++;`] : [];
  return [
    loop(columns * rows, [store(`${value}[${index}]`), ...padding]),
    ...skip(span / 4 - columns * (rows === 3 ? 4 : rows)),
  ];
}

export function structSource(struct: StructInfo): string {
  const offsets = Object.fromEntries(struct.members.map((member) => [member.name, member.offset]));
  return `export type ${struct.name} = ${valueType(struct)};
export const ${struct.name}: Struct<${struct.name}> = {
  bytes: ${struct.size},
  write(w, at, v) { ${stores(struct, 'v', struct.size)
    .join(' ')
    .replace(/ at \+= \d+;$/, '')} },
};
/** Each member's offset, in bytes. */
export const ${struct.name}Offsets = ${JSON.stringify(offsets)};`;
}
