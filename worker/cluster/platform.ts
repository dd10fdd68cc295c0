import type { EventRecord } from "../core/records.ts";

export type SqlValue = string | number | null;

export interface Sql {
  /** Runs one statement. */
  exec<Row extends Record<string, SqlValue>>(query: string, ...bindings: SqlValue[]): Row[];
  /** Commits what `work` did, or rolls it back and throws. */
  transaction(work: () => void): void;
}

export const DELIVERY_TIMEOUT_MS = 10_000;

export interface Delivery {
  webhook: string;
  sealedTarget: string;
  id: string;
  body: string;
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
  /** Posts an alert in the background, and later says what went wrong, if anything did. */
  deliver(delivery: Delivery, done: (error: string | undefined) => void): void;
  logEvent(cluster: string, event: EventRecord): void;
  logError(message: string, error: unknown): void;
}
