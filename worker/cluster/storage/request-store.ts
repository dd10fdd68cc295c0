// The counts belong to the object, and not to its cluster. With this table's name, no export or import touches them.
import type { RequestCountsRecord } from "../../core/state/request-counts.ts";
import type { Sql } from "../platform/platform.ts";

export function readRequestCounts(sql: Sql): RequestCountsRecord | undefined {
  if (sql.exec("SELECT 1 FROM sqlite_master WHERE name = '_requests'").length === 0) return undefined;
  const [row] = sql.exec<{ record: string }>("SELECT record FROM _requests");
  return row && JSON.parse(row.record);
}

export function writeRequestCounts(sql: Sql, record: RequestCountsRecord): void {
  sql.exec("CREATE TABLE IF NOT EXISTS _requests (id INTEGER PRIMARY KEY, record TEXT NOT NULL)");
  sql.exec("INSERT OR REPLACE INTO _requests VALUES (1, ?)", JSON.stringify(record));
}
