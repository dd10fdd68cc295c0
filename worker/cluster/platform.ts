export type SqlValue = string | number | null;

export interface Sql {
  /** Runs one statement. */
  exec<Row extends Record<string, SqlValue>>(query: string, ...bindings: SqlValue[]): Row[];
  /** Commits what `work` did, or rolls it back and throws. */
  transaction(work: () => void): void;
}

/** All that a cluster knows of the world. A Durable Object supplies it, and so does the simulator. */
export interface Platform {
  sql: Sql;
  now(): number;
  /** Lower-case hex that nobody can guess. */
  randomId(): string;
  /** The one durable alarm. It fires at least once, and may be late. Null cancels it. */
  setAlarm(time: number | null): void;
  /** A timer in memory, which also keeps the object from hibernating. Returns a way to cancel it. */
  setTimer(delayMs: number, callback: () => void): () => void;
  logError(message: string, error: unknown): void;
}
