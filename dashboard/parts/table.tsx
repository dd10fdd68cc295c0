import type { ComponentChildren } from "preact";
import { useFirst } from "./more.tsx";

interface Props<T> {
  rows: T[];
  keyOf(row: T): string;
  /** By heading. The first names the row. */
  columns: Record<string, (row: T) => ComponentChildren>;
  empty: string;
  limit?: number;
}

export function Table<T>({ rows, keyOf, columns, empty, limit = 100 }: Props<T>) {
  const { shown, more } = useFirst(rows, limit);
  if (rows.length === 0) return <p class="empty">{empty}</p>;
  return (
    <>
      <table class="list">
        <thead>
          <tr>
            {Object.keys(columns).map((heading) => (
              <th key={heading} scope="col">
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={keyOf(row)}>
              {Object.entries(columns).map(([heading, cell]) => (
                <td key={heading} data-heading={heading}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {more}
    </>
  );
}
