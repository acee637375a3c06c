// Leaves the names that count up out of a minified table.
import { expandTable, globalName, localName } from '../../src/gpu/shader-tables.js';
import { nameOf } from './declarations.js';

/** What two characters can name. */
const SHORT_GLOBALS = Array.from({ length: 26 * 37 }, (_, i) => globalName(i));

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
  const text = rows.map(contract).join('\n');
  if (expandTable(text, firstGlobal).join('\n') !== rows.join('\n')) throw new Error('A table has a mark in its text');
  return [text, firstGlobal];
}
