// Leaves the names that count up out of a minified table, and abbreviates its commonest phrases.
import { expandTable, globalName, localName, nameOf, PHRASES } from '../../src/gpu/shader-tables.js';

/** More names than all shaders declare. */
const SHORT_GLOBALS = Array.from({ length: 26 * 200 }, (_, i) => globalName(i));

/** Returns the arguments for which `expandTable` gives `rows`. */
export function contractTable(rows: readonly string[]): [text: string, firstGlobal: number] {
  const firstGlobal = rows.map((row) => SHORT_GLOBALS.indexOf(nameOf(row))).find((index) => index >= 0) ?? 0;
  let globals = firstGlobal;
  const contract = (row: string): string => {
    let locals = 0;
    const mark = (word: string): string => {
      if (word === globalName(globals) && word === nameOf(row)) return (globals++, '#');
      return word === localName(locals) && row.includes('fn ') ? (locals++, '$') : word;
    };
    return row.replace(/(?<![.\w])\w+/g, mark).replaceAll('let $=', '?');
  };
  const text = Object.entries(PHRASES).reduce(
    (rest, [mark, phrase]) => rest.replaceAll(phrase, mark),
    rows.map(contract).join('\n'),
  );
  if (expandTable(text, firstGlobal).join('\n') !== rows.join('\n')) throw new Error('A table has a mark in its text');
  return [text, firstGlobal];
}
