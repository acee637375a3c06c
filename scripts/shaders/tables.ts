// Kernels share most of their text, so each declaration is stored once, in a table, and a kernel lists the rows that it has.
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

/** How many rows are skipped, how many are taken, and so on. */
function runsOf(rows: readonly string[], taken: ReadonlySet<string>): number[] {
  const runs = [0];
  for (const row of rows) {
    if (taken.has(row) === (runs.length % 2 === 1)) runs.push(0);
    runs[runs.length - 1]++;
  }
  return runs.length % 2 === 1 ? runs.slice(0, -1) : runs;
}

/** Some rows of one table, in its order. */
export interface Selection {
  table: string;
  runs: number[];
  rows: string[];
}

const KINDS = ['const', 'override', 'struct', 'var', 'fn', '@compute'];
const kindOf = (row: string): number => KINDS.findIndex((kind) => row.startsWith(kind));

/** Rows of one kind compress best together, and rows with the same users make one run. */
function ordered(usersOfRows: ReadonlyMap<string, ReadonlySet<string>>): string[] {
  const groups = new Map<string, string[]>();
  for (const [row, users] of usersOfRows) getOrCreate(groups, [kindOf(row), ...users].join(), () => []).push(row);
  return [...groups.values()].flat().toSorted((a, b) => kindOf(a) - kindOf(b));
}

/** The declarations of all shaders, sorted into tables. */
export class Tables {
  readonly rowsOfTables = new Map([COMMON, ...Object.keys(ON_DEMAND)].map((name): [string, string[]] => [name, []]));
  readonly #usersOfRows = new Map<string, Set<string>>();

  constructor({ shaders, shapeCode, order }: Program) {
    const uses = Array.from(shaders, ([file, { code }]) => [file, code] as const);
    for (const [user, rows] of [...uses, [SHAPES_MODULE, [...shapeCode].flat(2)] as const])
      for (const row of rows) getOrCreate(this.#usersOfRows, row, () => new Set<string>()).add(user);
    for (const row of order ?? ordered(this.#usersOfRows)) {
      const tables = new Set(Array.from(this.#usersOfRows.get(row)!, (user) => this.#tableOf(row, user)));
      for (const table of tables) this.rowsOfTables.get(table)!.push(row);
    }
  }

  /** The tables that hold `rows` for the module of `user`. */
  select(user: string, rows: readonly string[]): Selection[] {
    return Array.from(new Set(rows.map((row) => this.#tableOf(row, user))), (table) => {
      const own = new Set(rows.filter((row) => this.#tableOf(row, user) === table));
      const all = this.rowsOfTables.get(table)!;
      return { table, runs: runsOf(all, own), rows: all.filter((row) => own.has(row)) };
    });
  }

  /** A row that only several groups share is stored in each of them. */
  #tableOf(row: string, user: string): string {
    const users = [...this.#usersOfRows.get(row)!];
    return users.every((other) => groupOf([other])) ? (groupOf(users) ?? groupOf([user])!) : COMMON;
  }
}
