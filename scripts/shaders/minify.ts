// Shortens WGSL for the published package. A name gets the same short one in every declaration, so kernels can share them.
import { stdWgsl } from 'wesl/core';
import { nameOf } from './declarations.js';
import { tokensOf, type Token } from './tokens.js';

/** Members of vectors and of the results of built-in functions. */
const BUILT_IN_MEMBER = /^(?:[xyzw]{1,4}|[rgba]{1,4}|exp|fract|whole|old_value|exchanged)$/;
/** These would read as another token if they stood together. */
const JOINED = /^(?:\w\w|--|\+\+|&&|\|\||<<|>>|\/[/*]|->|[-+*/%&|^<>=!]=)$/;
const SHORT_KEYWORDS = ['as', 'do', 'fn', 'if', 'of'];
const LOWER = 'abcdefghijklmnopqrstuvwxyz';
const UPPER = LOWER.toUpperCase();

/** All names of one and of two characters that start with one of `firsts`. */
function shortNames(firsts: string): string[] {
  const pairs = firsts
    .split('')
    .flatMap((first) => Array.from(`${LOWER}${UPPER}0123456789`, (second) => first + second));
  return [...firsts.split(''), ...pairs].filter((name) => !SHORT_KEYWORDS.includes(name));
}

/** Locals start with a small letter and top-level names with a capital, so that neither can hide the other. */
const LOCAL_NAMES = shortNames(LOWER);
const GLOBAL_NAMES = shortNames(UPPER);
const MEMBER_NAMES = shortNames(LOWER + UPPER).filter((name) => !BUILT_IN_MEMBER.test(name));

const membersOf = (declaration: string): string[] =>
  declaration.startsWith('struct')
    ? tokensOf(declaration).flatMap(({ text, role }) => (role === 'member' ? text : []))
    : [];

function renaming(names: Iterable<string>, pool: readonly string[], kept: ReadonlySet<string>): Map<string, string> {
  const free = pool.filter((name) => !kept.has(name));
  const renamed = [...new Set(names)].filter((name) => !kept.has(name));
  if (renamed.length > free.length) throw new Error(`There are only ${free.length} short names, for ${renamed.length}`);
  return new Map(renamed.map((name, i) => [name, free[i]]));
}

interface Names {
  globals: ReadonlyMap<string, string>;
  members: ReadonlyMap<string, string>;
  locals: readonly string[];
}

function rename({ text, role, slot }: Token, { globals, members, locals }: Names): string {
  if (role === 'local') return locals[slot!];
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
 * Entry points and overrides keep their names, and so does all that the declarations of `libraries` declare.
 */
export function minify(declarations: readonly string[], libraries: readonly string[]): Map<string, string> {
  const isNamedByHost = (text: string): boolean => /^(?:@compute|override)\b/.test(text) || stdWgsl(nameOf(text));
  const kept = new Set([...libraries, ...declarations.filter(isNamedByHost)].map(nameOf));
  const keptMembers = new Set(libraries.flatMap(membersOf));
  const literals = literalsOf(declarations, kept);
  const members = declarations.flatMap(membersOf);
  const named = declarations.map(nameOf).filter((name) => !literals.has(name));
  const names = {
    globals: new Map([...renaming(named, GLOBAL_NAMES, kept), ...literals]),
    members: renaming(
      members.filter((name) => !BUILT_IN_MEMBER.test(name)),
      MEMBER_NAMES,
      keptMembers,
    ),
    locals: LOCAL_NAMES.filter((name) => !kept.has(name)),
  };
  return new Map(
    declarations.map((text) => [
      text,
      literals.has(nameOf(text)) ? '' : join(dropPunctuation(tokensOf(text).map((token) => rename(token, names)))),
    ]),
  );
}
