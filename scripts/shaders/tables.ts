// Kernels share most of their text, so each declaration is stored once, in a table, and a kernel lists the rows
// that cannot be found from the others by name.
import { BINDING, nameOf, rowsOf, tableOf, type Selection, type Table } from '../../src/gpu/shader-tables.js';
import { getOrCreate } from '../../src/util/maps.js';
import { SHAPES_MODULE, type Program } from './program.js';

/**
 * The shaders that a page downloads only on demand, by the start of their paths. Each group has a table, for the rows that
 * no other shader has. A group that contains others comes after them.
 */
const ON_DEMAND: Record<string, string[]> = {
  shapes: ['bvh/procedural/'],
  bench: ['bvh/ray-batch.'],
  core: ['engine/surfaces/'],
  probeList: ['render/debug/probe-list.'],
  debug: ['render/debug/'],
  inner: ['render/glass/inner.', 'render/glass/catcher.'],
  refraction: ['render/glass/refract.', 'render/glass/blur.', 'render/glass/temporal.'],
  particles: ['render/particles/'],
  pathTracer: ['render/path-tracer/'],
  stills: ['render/stills/'],
  paths: ['render/path-tracer/', 'render/stills/'],
  queries: ['render/queries/'],
  screen: ['render/rays/screen-trace.', 'render/rays/depth_pyramid.'],
  pose: ['world/deform/'],
};
/** The table that every page downloads. */
const COMMON = 'common';

export const fileOfTable = (table: string): string => `gpu/tables/${table}.gen.ts`;

const groupOf = (users: readonly string[]): string | undefined =>
  Object.keys(ON_DEMAND).find((name) => users.every((user) => ON_DEMAND[name].some((start) => user.startsWith(start))));

/** Some declarations, as `rowsOf` gives them. */
export interface Selected {
  /** The numbers of the listed rows, by table. */
  listed: Map<string, number[]>;
  rows: string[];
}

const KINDS = ['const', 'override', 'struct', 'var', 'fn', '@compute'];
const kindOf = (row: string): number => KINDS.findIndex((kind) => row.startsWith(kind));

/** A declaration's kind and types, without its names and its body. */
const signatureOf = (row: string): string => kindOf(row) + row.replace(/[{=].*|(?:fn|struct|const) \w+|\w+:/g, '');

/** Rows with like signatures compress best together. */
function ordered(rows: Iterable<string>): string[] {
  const groups = new Map<string, string[]>();
  for (const row of rows) getOrCreate(groups, signatureOf(row), () => []).push(row);
  return [...groups.keys()].toSorted().flatMap((signature) => groups.get(signature)!);
}

/** The declarations of all shaders, sorted into tables. */
export class Tables {
  readonly rowsOfTables = new Map([COMMON, ...Object.keys(ON_DEMAND)].map((name): [string, string[]] => [name, []]));
  readonly #usersOfRows = new Map<string, Set<string>>();
  readonly #tables: Map<string, Table>;

  constructor({ shaders, shapeCode, order }: Program) {
    const uses = Array.from(shaders, ([file, { code }]) => [file, code] as const);
    for (const [user, rows] of [...uses, [SHAPES_MODULE, [...shapeCode].flat(2)] as const])
      for (const row of rows) getOrCreate(this.#usersOfRows, row, () => new Set<string>()).add(user);
    for (const row of order ?? ordered(this.#usersOfRows.keys())) {
      const tables = new Set(Array.from(this.#usersOfRows.get(row)!, (user) => this.#tableOf(row, user)));
      for (const table of tables) this.rowsOfTables.get(table)!.push(row);
    }
    this.#tables = new Map(Array.from(this.rowsOfTables, ([name, rows]) => [name, tableOf(rows)]));
  }

  /** The table that holds `row` for the module of `user`, and its number there. */
  placeOf(user: string, row: string): [table: string, number: number] {
    const table = this.#tableOf(row, user);
    return [table, this.rowsOfTables.get(table)!.indexOf(row)];
  }

  /** What the module of `user` must list to get `rows`. The code for shapes also gets bindings, which its module drops. */
  select(user: string, rows: readonly string[]): Selected {
    const places = rows.map((row) => this.placeOf(user, row));
    const selections = new Map(places.map(([name]): [string, Selection] => [name, [this.#tables.get(name)!, []]]));
    const tables = Array.from(selections.values(), ([table]) => table);
    const used = new Set(tableOf(rows).rows.flatMap(({ name, uses }) => uses.filter((other) => other !== name)));
    for (const [i, [table, number]] of places.entries()) {
      const name = nameOf(rows[i]);
      const found = tables.find(({ byName }) => byName.has(name))!.byName.get(name)!;
      if (!used.has(name) || found.text !== rows[i]) selections.get(table)![1].push(number);
    }
    const taken = rowsOf(...selections.values());
    const stray = taken.find((row) => !rows.includes(row) && !(user === SHAPES_MODULE && BINDING.test(row)));
    if (stray) throw new Error(`${user} has a local ${nameOf(stray)}, which is a top-level name of another shader`);
    return { listed: new Map(Array.from(selections, ([name, [, numbers]]) => [name, numbers])), rows: taken };
  }

  /** A row that only several groups share is stored in each of them. */
  #tableOf(row: string, user: string): string {
    const users = [...this.#usersOfRows.get(row)!];
    return users.every((other) => groupOf([other])) ? (groupOf(users) ?? groupOf([user])!) : COMMON;
  }
}
