import type { Plan } from "../../../schemas/primitives/hosting.ts";
import type { StackHashes } from "../../core/mesh/service-catalog.ts";
import type { SessionNotice } from "../../core/sessions/review.ts";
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

/** Sums up what a sync would tell a node. */
export interface News {
  hash: string;
  stacks: StackHashes | undefined;
}

/** What a node's last sync told, kept on its doorbell. */
export interface Binding {
  session: string;
  sequence: number;
  syncedAt: number;
  /** A word on the socket counts here too. */
  heardAt: number;
  /** When its next sync is expected. */
  dueAt: number;
  /** Something between it and us has told it not to sync, for as long as this at most. */
  waitsUntil?: number;
  downAfterMs: number;
  /** As of the last answer. Undefined has it rung. */
  news: News | undefined;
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
  /** Cloudflare's, if it runs there. */
  plan?: Plan | undefined;
  sql: Sql;
  now(): number;
  /** Lower-case hex that nobody can guess. */
  randomId(): string;
  /** The one durable alarm. It fires at least once, and may be late. Null cancels it. */
  setAlarm(time: number | null): void;
  /** A timer in memory, which also keeps the object from hibernating. Returns a way to cancel it. */
  setTimer(delayMs: number, callback: () => void): () => void;
  /** Calls back soon, after some I/O, which is what moves a hosted object's clock. */
  afterIo(callback: () => void): void;
  /** The open sockets, of one node or of all. */
  sockets(nodeId?: string): Socket[];
  /** Posts an alert in the background, and later says what went wrong, if anything did. */
  deliver(delivery: Delivery, done: (error: string | undefined) => void): void;
  /** Tells a session's relay, in the background. If that fails, the agent still hears by its sync. */
  notifySession(notice: SessionNotice): void;
  /** Deletes a layer's pieces from the bucket, in the background. It calls back only if they are gone. */
  deleteFolder(folder: string, done: () => void): void;
  logEvent(cluster: string, event: EventRecord): void;
  logError(message: string, error: unknown): void;
}
