import sqlite, { type Statement } from "node-sqlite3-wasm";
import type { Sql, SqlValue } from "../../../worker/cluster/platform/platform.ts";

// Hosted SQLite enforces these, and no local one does.
const MAX_BINDINGS = 100;
const MAX_VALUE_BYTES = 2_000_000;

export class InjectedFault extends Error {}

/** Real SQLite, in memory, whose commits can be made to fail. */
export class Database implements Sql {
  commits = 0;
  failCommit = () => false;
  readonly #database = new sqlite.Database();
  readonly #statements = new Map<string, Statement>();

  exec<Row extends Record<string, SqlValue>>(query: string, ...bindings: SqlValue[]): Row[] {
    if (bindings.length > MAX_BINDINGS || bindings.some((value) => Buffer.byteLength(`${value}`) > MAX_VALUE_BYTES)) {
      throw new Error(`beyond the hosted limits: ${query}`);
    }
    const statement = this.#statements.get(query) ?? this.#database.prepare(query);
    this.#statements.set(query, statement);
    return statement.all(bindings) as Row[];
  }

  transaction(work: () => void): void {
    this.exec("BEGIN");
    try {
      work();
      if (this.failCommit()) throw new InjectedFault("a commit fails");
      this.exec("COMMIT");
      this.commits += 1;
    } catch (error) {
      this.exec("ROLLBACK");
      throw error;
    }
  }

  /** How many rows each table has. */
  sizes(): Record<string, number> {
    const tables = this.exec<{ name: string }>("SELECT name FROM sqlite_master WHERE type = 'table'");
    return Object.fromEntries(tables.map(({ name }) => [name, this.exec(`SELECT 1 FROM "${name}"`).length]));
  }

  close(): void {
    for (const statement of this.#statements.values()) statement.finalize();
    this.#database.close();
  }
}
