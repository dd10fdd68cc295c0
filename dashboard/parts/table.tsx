import type { ComponentChildren } from "preact";
import { usePaths } from "../session/session.ts";
import { useFirst } from "./more.tsx";
import type { Group } from "./stacks.ts";

interface Props<T> {
  rows: T[];
  keyOf(row: T): string;
  /** By heading. The first names the row. */
  columns: Record<string, (row: T) => ComponentChildren>;
  empty: string;
  limit?: number;
  /** Given only the rows that are shown, so that a large group can't push urgent rows out of view. */
  group?(rows: T[]): Group<T>[];
}

export function Table<T>({ rows, keyOf, columns, empty, limit = 100, group }: Props<T>) {
  const { shown, more } = useFirst(rows, limit);
  if (rows.length === 0) return <p class="empty">{empty}</p>;
  const groups: Group<T>[] = group?.(shown) ?? [{ heading: undefined, rows: shown }];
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
        {groups.map(({ heading, stack, rows }) => (
          <tbody key={heading}>
            <GroupHeading heading={heading} stack={stack} columns={Object.keys(columns).length} />
            {rows.map((row) => (
              <tr key={keyOf(row)}>
                {Object.entries(columns).map(([heading, cell]) => (
                  <td key={heading} data-heading={heading}>
                    {cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        ))}
      </table>
      {more}
    </>
  );
}

interface HeadingProps extends Omit<Group<unknown>, "rows"> {
  columns: number;
  tabIndex?: number;
}

export function GroupHeading({ heading, stack, columns, tabIndex }: HeadingProps) {
  const paths = usePaths();
  if (heading === undefined) return null;
  return (
    <tr class="group">
      <th scope="rowgroup" colSpan={columns}>
        {stack ? (
          <a href={paths.stack(stack)} tabIndex={tabIndex}>
            {heading}
          </a>
        ) : (
          heading
        )}
      </th>
    </tr>
  );
}
