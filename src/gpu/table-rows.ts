/** A table of the shader build, and the lengths of the runs of its rows that are skipped and taken in turn. */
type Selection = [table: readonly string[], runs: readonly number[]];

/** Kernels share most of their text, so the shader build stores each declaration once, as a row of a table. */
export function rowsOf(...selections: Selection[]): string[] {
  return selections.flatMap(([table, runs]) => {
    let end = 0;
    return runs.flatMap((length, i) => {
      end += length;
      return i % 2 === 1 ? table.slice(end - length, end) : [];
    });
  });
}
