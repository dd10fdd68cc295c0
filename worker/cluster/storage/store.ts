import type { Event, EventQuery } from "../../../schemas/api/event.ts";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { timestamp } from "../../core/primitives/format.ts";
import type { Journal } from "../../core/state/journal.ts";
import { type Records, TABLES, type TableName } from "../../core/state/records.ts";
import { State } from "../../core/state/state.ts";
import type { Sql } from "../platform/platform.ts";
import { type ClockRecord, writeClock } from "./clock-store.ts";
import { migrate, STORAGE_VERSION, storedVersion } from "./migrations.ts";

/** A bound value may be 2 MB; a character takes up to three bytes. */
const BATCH_CHARACTERS = 250_000;

/** A table is loaded in parts, so that its text and its records are never both in memory whole. */
const rowsPerRead = (table: TableName) => (table === "slots" ? 500 : 50);

/** The items' JSON with commas between, for `json_each`: a statement may have only a hundred parameters. */
function* batches<T>(items: Iterable<T>, toJson: (item: T) => string = JSON.stringify): Iterable<string> {
  let batch = "";
  for (const item of items) {
    const json = toJson(item);
    if (batch !== "" && batch.length + json.length > BATCH_CHARACTERS) {
      yield batch;
      batch = "";
    }
    batch += batch === "" ? json : `,${json}`;
  }
  if (batch !== "") yield batch;
}

const asMember = ([key, record]: [string, unknown]) => `${JSON.stringify(key)}:${JSON.stringify(record)}`;

/** A cluster's SQLite. Until `create`, it only reads, so asking after a cluster doesn't make one. */
export class Store {
  readonly #sql: Sql;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  create(): void {
    migrate(this.#sql);
  }

  load(now: number): State | undefined {
    if (storedVersion(this.#sql) === 0) return undefined;
    migrate(this.#sql);
    return State.restore((table) => this.#read(table), now);
  }

  commit(journal: Journal, now: number, clock: ClockRecord): void {
    this.#sql.transaction(() => {
      for (const [table, rows] of journal.rows) this.#write(table, [...rows]);
      this.#writeTombstones(journal);
      this.#log(journal, clock.wallClock.at(now));
      writeClock(this.#sql, clock);
      this.writeIdleUntil(0);
    });
  }

  /** For when nothing else has changed. */
  writeClock(clock: ClockRecord): void {
    this.writeIdleUntil(0);
    writeClock(this.#sql, clock);
  }

  /** Until when the cluster has nothing to do, provided that its nodes keep pinging. Any commit ends that. */
  readIdleUntil(): number {
    if (storedVersion(this.#sql) !== STORAGE_VERSION) return 0;
    return this.#sql.exec<{ until: number }>("SELECT until FROM rest")[0]?.until ?? 0;
  }

  writeIdleUntil(until: number): void {
    this.#sql.exec("UPDATE rest SET until = ?1 WHERE until != ?1", Math.min(until, Number.MAX_SAFE_INTEGER));
  }

  /** Until when an imported cluster's nodes may take to check in. */
  readImportGrace(): number {
    return this.#sql.exec<{ until: number }>("SELECT until FROM grace")[0]?.until ?? 0;
  }

  writeImportGrace(until: number): void {
    this.#sql.exec("UPDATE grace SET until = ?", until);
  }

  liveNodeIds(): string[] {
    const query = "SELECT key FROM nodes WHERE record ->> 'status' NOT IN ('down', 'left')";
    return this.#sql.exec<{ key: string }>(query).map(({ key }) => key);
  }

  /** Deletes the cluster. Its tombstones stay, so that its agents hear that they were removed. */
  erase(journal: Journal): void {
    this.#sql.transaction(() => {
      for (const table of [...TABLES, "events"]) this.#sql.exec(`DELETE FROM "${table}"`);
      this.#writeTombstones(journal);
    });
  }

  /** What to tell this node's agent, if the node was removed. */
  tombstone(nodeId: string): string | undefined {
    if (storedVersion(this.#sql) === 0) return undefined;
    return this.#sql.exec<{ message: string }>("SELECT message FROM tombstones WHERE node_id = ?", nodeId)[0]?.message;
  }

  events({ after, before, limit, node, service, type, search = "" }: EventQuery): Event[] {
    const words = JSON.stringify(search.match(/\S+/g) ?? []);
    const rows = this.#sql.exec<Omit<Event, "time"> & { time: number }>(
      `SELECT id, time, type, message, node, service, task FROM events
       WHERE id > ?1 AND id < ?2 AND (?3 IS NULL OR node = ?3) AND (?4 IS NULL OR service = ?4)
         AND (?5 IS NULL OR type = ?5 OR instr(type, ?5 || '.') = 1)
         AND NOT EXISTS (SELECT 1 FROM json_each(?7) WHERE instr(
           lower(events.type || ' ' || message || ' ' || ifnull(service, '') || ' ' || ifnull(node, '')), lower(value)
         ) = 0)
       ORDER BY id ${after === undefined ? "DESC" : "ASC"} LIMIT ?6`,
      ...[after ?? 0, before ?? Number.MAX_SAFE_INTEGER, node ?? null, service ?? null, type ?? null, limit, words],
    );
    return rows.map((row) => ({ ...row, time: timestamp(row.time) })).sort((a, b) => a.id - b.id);
  }

  *#read<T extends TableName>(table: T): Iterable<[string, Records[T]]> {
    const query = `SELECT key, record FROM "${table}" WHERE key > ? ORDER BY key LIMIT ${rowsPerRead(table)}`;
    for (let after: string | undefined = ""; after !== undefined; ) {
      const rows: { key: string; record: string }[] = this.#sql.exec(query, after);
      for (const { key, record } of rows) yield [key, JSON.parse(record)];
      after = rows[rowsPerRead(table) - 1]?.key;
    }
  }

  #write(table: TableName, rows: [string, unknown][]): void {
    const kept = rows.filter(([, record]) => record !== undefined);
    const deleted = rows.filter(([, record]) => record === undefined).map(([key]) => key);
    for (const batch of batches(kept, asMember)) {
      this.#sql.exec(`INSERT OR REPLACE INTO "${table}" SELECT key, value FROM json_each(?)`, `{${batch}}`);
    }
    for (const batch of batches(deleted)) {
      this.#sql.exec(`DELETE FROM "${table}" WHERE key IN (SELECT value FROM json_each(?))`, `[${batch}]`);
    }
  }

  #writeTombstones({ tombstones }: Journal): void {
    const rows = tombstones.map(({ nodeId, message }) => [nodeId, message]);
    this.#append("tombstones", ["node_id", "message"], rows, LIMITS.tombstones);
  }

  #log({ events }: Journal, time: number): void {
    const rows = events.map(({ type, message, node, service, task }) => [time, type, message, node, service, task]);
    this.#append("events", ["time", "type", "message", "node", "service", "task"], rows, LIMITS.events);
  }

  /** Adds rows to a table that keeps only its newest. */
  #append(table: string, columns: string[], rows: unknown[][], keep: number): void {
    if (rows.length === 0) return;
    const values = columns.map((_, index) => `value ->> ${index}`);
    for (const batch of batches(rows)) {
      this.#sql.exec(`INSERT OR REPLACE INTO ${table} (${columns}) SELECT ${values} FROM json_each(?)`, `[${batch}]`);
    }
    this.#sql.exec(`DELETE FROM ${table} WHERE id <= (SELECT max(id) FROM ${table}) - ?`, keep);
  }
}
