// tsx scripts/shaders/shorten.ts FOLDER: replaces the shader tables of a compiled `src` with minified ones.
import { writeFileSync } from 'node:fs';
import path from 'node:path';
import { isLibrary } from './link.js';
import { minify } from './minify.js';
import { linkProgram } from './program.js';
import { fileOfTable, isLayout, tableSource } from './tables.js';

const { shaders, tables } = await linkProgram();
const declarations = new Set([...tables.rowsOfTables.values()].flat().filter((row) => !isLayout(row)));
const libraries = [...shaders.values()].flatMap(({ text, code }) => (isLibrary(text) ? code : []));
const short = minify([...declarations], libraries);
for (const [table, rows] of tables.rowsOfTables) {
  const file = path.join(process.argv[2], fileOfTable(table).replace(/\.ts$/, '.js'));
  writeFileSync(
    file,
    tableSource(
      table,
      rows.map((row) => short.get(row) ?? row),
    ),
  );
}
