// Shortens WGSL for the published package. A name gets the same short one in every declaration, so kernels can share them.
import { stdWgsl } from 'wesl/core';
import { BINDING, globalName, localName, nameOf } from '../../src/gpu/shader-tables.js';
import { isLibrary } from './link.js';
import type { Program } from './program.js';
import { quotedWords } from './quoted-words.js';
import { Tables } from './tables.js';
import { tokensOf, type Token } from './tokens.js';

/** Members of vectors and of the results of built-in functions. */
const BUILT_IN_MEMBER = /^(?:[xyzw]{1,4}|[rgba]{1,4}|exp|fract|whole|old_value|exchanged)$/;
/** These would read as another token if they stood together. */
const JOINED = /^(?:\w\w|--|\+\+|&&|\|\||<<|>>|\/[/*]|->|[-+*/%&|^<>=!]=)$/;
const LETTERS = 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ';

const membersOf = (declaration: string): string[] =>
  declaration.startsWith('struct')
    ? tokensOf(declaration).flatMap(({ text, role }) => (role === 'member' ? text : []))
    : [];

/** Members that no struct has together may share a name, so each gets the first one that its structs have free. */
function shortMembers(structs: readonly string[][], isKept: (name: string) => boolean): Map<string, string> {
  const short = new Map<string, string>();
  for (const name of new Set(structs.flat().filter((member) => !isKept(member)))) {
    const taken = structs.flatMap((all) => (all.includes(name) ? all.map((other) => short.get(other) ?? other) : []));
    let index = 0;
    while (taken.includes(LETTERS[index] ?? localName(index))) index++;
    short.set(name, LETTERS[index] ?? localName(index));
  }
  return short;
}

interface Names {
  globals: ReadonlyMap<string, string>;
  members: ReadonlyMap<string, string>;
}

function rename({ text, role, slot }: Token, { globals, members }: Names): string {
  if (role === 'local') return localName(slot!);
  return (role === 'member' ? members.get(text) : role === 'free' ? globals.get(text) : undefined) ?? text;
}

/** Drops trailing commas, and the parentheses round a whole condition. */
function dropPunctuation(tokens: readonly string[]): string[] {
  const dropped = new Set<number>();
  const opened: number[] = [];
  for (const [i, token] of tokens.entries()) {
    if (token === ',' && [')', '}'].includes(tokens[i + 1])) dropped.add(i);
    if (token === '(') opened.push(i);
    if (token !== ')') continue;
    const start = opened.pop()!;
    if (['if', 'while', 'switch'].includes(tokens[start - 1]) && tokens[i + 1] === '{') dropped.add(start).add(i);
  }
  return tokens.filter((_, i) => !dropped.has(i));
}

function join(tokens: readonly string[]): string {
  return tokens.reduce((text, token) => {
    const short = token.replace(/^(\d+\.)0$|^0(\.\d)/, '$1$2');
    return text + (JOINED.test(text.slice(-1) + short[0]) ? ' ' : '') + short;
  }, '');
}

/** The constants that are a plain number, and that number. A name that two modules use differently is not among them. */
function literalsOf(declarations: readonly string[], kept: ReadonlySet<string>): Map<string, string> {
  const values = new Map<string, string | undefined>();
  for (const text of declarations) {
    const [name, value] = [nameOf(text), /^const \w+ ?= ?(0x\w+|[\d.]+(?:e-?\d+)?[fiu]?);$/.exec(text)?.[1]];
    values.set(name, values.has(name) || kept.has(name) ? undefined : value);
  }
  return new Map([...values].filter((entry): entry is [string, string] => entry[1] !== undefined));
}

/**
 * Returns the short form of each declaration, which is empty for a constant that has been written out where it is used.
 * Entry points and overrides keep their names, and so do the declarations and members in `hostNames`.
 */
export function minify(declarations: readonly string[], hostNames: ReadonlySet<string>): Map<string, string> {
  const isNamedByHost = (text: string): boolean =>
    /^(?:@compute|override)\b/.test(text) || stdWgsl(nameOf(text)) || hostNames.has(nameOf(text));
  const kept = new Set(declarations.filter(isNamedByHost).map(nameOf));
  const literals = literalsOf(declarations, kept);
  const renamed = new Set(declarations.map(nameOf).filter((name) => !literals.has(name) && !kept.has(name)));
  const clash = [...kept].find((name) => /^[a-z]\d*$|^[A-Z][a-z\d]?$/.test(name));
  if (clash) throw new Error(`The name ${clash} is kept, and is too short to differ from the minifier's`);
  const names = {
    globals: new Map([...Array.from(renamed, (name, i) => [name, globalName(i)] as const), ...literals]),
    members: shortMembers(declarations.map(membersOf), (name) => BUILT_IN_MEMBER.test(name) || hostNames.has(name)),
  };
  const shorten = (text: string): string =>
    join(dropPunctuation(tokensOf(text).map((token) => rename(token, names)))) +
    (BINDING.test(text) ? `//${nameOf(text)}` : '');
  return new Map(declarations.map((text) => [text, literals.has(nameOf(text)) ? '' : shorten(text)]));
}

/** The program with the short form of each declaration. Names count up in the order of the tables' rows. */
export function minifyProgram(program: Program): Program {
  const { shaders, shapeCode } = program;
  const libraries = [...shaders.values()].flatMap(({ text, code }) => (isLibrary(text) ? code : []));
  const quoted = quotedWords();
  const hostNames = new Set(
    libraries.flatMap((text) => [nameOf(text), ...membersOf(text)]).filter((name) => quoted.has(name)),
  );
  const order = [...new Set([...new Tables(program).rowsOfTables.values()].flat())];
  const short = minify(order, hostNames);
  const shorten = (rows: readonly string[]): string[] => rows.map((row) => short.get(row)!).filter(Boolean);
  return {
    shaders: new Map(Array.from(shaders, ([file, shader]) => [file, { ...shader, code: shorten(shader.code) }])),
    shapeCode: new Map(Array.from(shapeCode, ([empty, whole]) => [short.get(empty)!, shorten(whole)])),
    order: [...new Set(shorten(order))],
  };
}
