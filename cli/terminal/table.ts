import { type Line, paint, render } from "./line.ts";

/** Each heading, with the way to get its cell from a row. */
export type Columns<Row> = Record<string, (row: Row) => Line>;

const GAP = 3;

const widthOf = (cell: Line) => [...render(cell)].length;

/** Pads cells so that their columns line up, and leaves no space at the end of a line. */
export function align(rows: Line[][]): Line[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [column, cell] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, widthOf(cell));
  }
  return rows.map((row) => {
    const last = row.findLastIndex((cell) => widthOf(cell) > 0);
    return row
      .slice(0, last + 1)
      .map((cell, column) =>
        column === last ? cell : [cell, " ".repeat((widths[column] ?? 0) - widthOf(cell) + GAP)],
      );
  });
}

export function table<Row>(columns: Columns<Row>, rows: readonly Row[]): Line[] {
  const headings = Object.keys(columns).map((heading) => paint("strong", heading));
  return align([headings, ...rows.map((row) => Object.values(columns).map((cell) => cell(row)))]);
}

export const indent = (lines: Line[]): Line[] => lines.map((line) => ["  ", line]);
