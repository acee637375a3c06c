// Reads top-level WGSL declarations, as the linker leaves them: with no comments or spare white space.
import { nameOf } from '../../src/gpu/shader-tables.js';
import { getOrCreate } from '../../src/util/maps.js';
import { tokensOf } from './tokens.js';

const usedNames = new Map<string, string[]>();

const namesUsedIn = (declaration: string): string[] =>
  getOrCreate(usedNames, declaration, () =>
    tokensOf(declaration).flatMap(({ text, role }) => (role === 'free' ? text : [])),
  );

/** The declarations that `roots` need, with themselves. */
export function reachedFrom(roots: readonly string[], declarations: readonly string[]): string[] {
  const byName = new Map(declarations.map((text) => [nameOf(text), text]));
  const reached = new Set(roots);
  for (const text of reached)
    for (const name of namesUsedIn(text)) if (byName.has(name)) reached.add(byName.get(name)!);
  return declarations.filter((text) => reached.has(text));
}

/** A function with the same signature that does nothing. */
export function emptied(declaration: string): string {
  const signature = declaration.slice(0, declaration.indexOf('{'));
  const result = signature.split('->').at(1);
  return `${signature}{${result ? `return ${result.trim()}();` : ''}}`;
}
