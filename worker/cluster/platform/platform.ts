import type { EventRecord } from "../../core/state/records.ts";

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

/** What a node's last sync told, kept on its doorbell. */
export interface Binding {
  session: string;
  sequence: number;
  syncedAt: number;
  /** A sync that was turned away counts here too. */
  heardAt: number;
  /** When its next sync is expected. */
  dueAt: number;
  downAfterMs: number;
  /** Sums up the last answer, as `newsFor` does. */
  news: string;
}

/** A WebSocket that stays open, with its binding, while the object hibernates. */
export interface Socket {
  readonly nodeId: string;
  readonly id: string;
  readonly binding: Binding | undefined;
  bind(binding: Binding): void;
  pingedAt(): number | undefined;
  send(text: string): void;
  close(): void;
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
  /** The open sockets, of one node or of all. */
  sockets(nodeId?: string): Socket[];
  /** Posts an alert in the background, and later says what went wrong, if anything did. */
  deliver(delivery: Delivery, done: (error: string | undefined) => void): void;
  logEvent(cluster: string, event: EventRecord): void;
  logError(message: string, error: unknown): void;
}
