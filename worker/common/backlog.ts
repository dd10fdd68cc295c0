import { RequestError } from "./request-error.ts";

/** What a refusal for overload tells its client to wait. */
export const OVERLOAD_WAIT_MS = 1_000;

/** Enough to keep an object busy, and a fraction of a second's work for it. */
const MAX_WAITING = 200;

/** A slower object must be given fewer, or it would answer each only after its agent had given up. */
const LATE_AFTER_MS = 1_000;
const MAX_LATE = 8;

/** The platform may cancel a request at any `await`, and then nothing would take it off the list. */
const FORGET_AFTER_MS = 10_000;

interface Queue {
  /** Each with the time from which its answer is due. */
  calls: Set<{ since: number; dueAt: number }>;
  hasRefused: boolean;
}

export interface Place {
  /** Others have been refused since the last was let in. The object never saw those, so it must be told. */
  followsRefusal: boolean;
  leave(): void;
}

/**
 * The syncs that a Worker has passed on, and that their objects have yet to answer. When an object has fallen behind,
 * more would only pile up until their agents gave up and sent them again. Refusing here costs it nothing.
 */
export class Backlog {
  readonly #queues = new Map<string, Queue>();

  /**
   * Throws if the backlog is full.
   * @param holdMs How long the object may keep this one waiting on purpose.
   */
  enter(cluster: string, now: number, holdMs: number): Place {
    const queue = this.#queues.get(cluster) ?? { calls: new Set(), hasRefused: false };
    this.#queues.set(cluster, queue);
    const { calls, hasRefused: followsRefusal } = queue;
    let [waiting, late] = [0, 0];
    for (const other of calls) {
      if (now > other.dueAt + FORGET_AFTER_MS || now < other.since - FORGET_AFTER_MS) calls.delete(other);
      else if (now > other.dueAt + LATE_AFTER_MS) late += 1;
      else if (other.dueAt === other.since) waiting += 1;
    }
    queue.hasRefused = waiting >= MAX_WAITING || late >= MAX_LATE;
    if (queue.hasRefused)
      throw new RequestError("overloaded", "the cluster is behind with its agents: try again shortly");
    const call = { since: now, dueAt: now + holdMs };
    calls.add(call);
    return { followsRefusal, leave: () => void calls.delete(call) };
  }
}
