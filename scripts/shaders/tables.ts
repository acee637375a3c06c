// Kernels share most of their text, so each declaration is stored once, in a table, and a kernel lists the rows that it has.
import { getOrCreate } from '../../src/util/maps.js';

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
  inner: ['render/glass/inner.'],
  refraction: ['render/glass/refract.', 'render/glass/filter.'],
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

/** The rows of all tables: WGSL declarations, and the layouts of bindings as JSON. */
export class Tables {
  readonly #usersOfRows = new Map<string, Set<string>>();
  #rowsOfTables: Map<string, string[]> | undefined;

  /** Every use must be added before any table is read. */
  add(user: string, rows: readonly string[]): void {
    for (const row of rows) getOrCreate(this.#usersOfRows, row, () => new Set<string>()).add(user);
  }

  get rowsOfTables(): Map<string, string[]> {
    return (this.#rowsOfTables ??= this.#sortIntoTables());
  }

  /** The expression that gives `rows` in the module of `user`. The tables that it reads are added to `imports`. */
  expressionOf(user: string, rows: readonly string[], imports: Set<string>): string {
    const tables = new Set(rows.map((row) => this.#tableOf(row, user)));
    const parts = [...tables].map((table) => {
      const own = new Set(rows.filter((row) => this.#tableOf(row, user) === table));
      imports.add(table);
      return `[${table}, [${runsOf(this.rowsOfTables.get(table)!, own).join(', ')}]]`;
    });
    return `/* @__PURE__ */ rowsOf(${parts.join(', ')})`;
  }

  /** A row that only several groups share is stored in each of them. */
  #tableOf(row: string, user: string): string {
    const users = [...this.#usersOfRows.get(row)!];
    return users.every((other) => groupOf([other])) ? (groupOf(users) ?? groupOf([user])!) : COMMON;
  }

  #sortIntoTables(): Map<string, string[]> {
    const tables = new Map([COMMON, ...Object.keys(ON_DEMAND)].map((name) => [name, new Set<string>()]));
    // The layouts stand together, where they compress best.
    const rows = [...this.#usersOfRows].toSorted(([a], [b]) => Number(isLayout(a)) - Number(isLayout(b)));
    for (const [row, users] of rows) for (const user of users) tables.get(this.#tableOf(row, user))!.add(row);
    return new Map(Array.from(tables, ([name, own]) => [name, [...own]]));
  }
}

export const isLayout = (row: string): boolean => row.startsWith('"');

/** The module of a table. It is valid as TypeScript and as JavaScript. */
export const tableSource = (name: string, rows: readonly string[]): string =>
  `// Generated from the shaders.\nexport const ${name} = /* @__PURE__ */ \`${rows.join('\n')}\`.split('\\n');\n`;
