import type { Page, PageQuery } from "../../../schemas/api/page.ts";
import { byText } from "../../core/primitives/format.ts";

/**
 * Pages by key, so that what is added or removed meanwhile makes no other row repeat or go missing.
 * A record's rows stay together, so a page passes the limit only if one record alone does.
 */
export function page<R, T>(
  records: Iterable<R>,
  { limit, after }: PageQuery,
  keyOf: (record: R) => string,
  rowsOf: (record: R) => T[],
): Page<T> {
  const sorted = Array.from(records, (record) => ({ key: keyOf(record), record }))
    .filter(({ key }) => after === undefined || byText(key, after) > 0)
    .sort((a, b) => byText(a.key, b.key));
  const items: T[] = [];
  let lastKey: string | undefined;
  for (const { key, record } of sorted) {
    const rows = rowsOf(record);
    if (items.length > 0 && items.length + rows.length > (limit ?? Infinity)) return { items, next: lastKey };
    items.push(...rows);
    lastKey = key;
  }
  return { items };
}
