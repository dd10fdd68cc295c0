import { RequestError } from "../../objects/index.ts";

/** Enough to keep an object busy, and a fraction of a second's work for it. */
const MAX_WAITING = 200;

/** The platform may cancel a request at any `await`, and then nothing would take it off the list. */
const FORGET_AFTER_MS = 30_000;

const waiting = new Set<{ cluster: string; since: number }>();

/**
 * For calls that an object answers at once. When many are waiting it has fallen behind, and more would only pile up
 * in memory until their agents gave up and sent them again. Refusing here costs the object nothing.
 */
export async function unlessBacklogged<T>(cluster: string, call: () => Promise<T>): Promise<T> {
  const entry = { cluster, since: Date.now() };
  let ahead = 0;
  for (const other of waiting) {
    if (Math.abs(entry.since - other.since) > FORGET_AFTER_MS) waiting.delete(other);
    else if (other.cluster === cluster) ahead += 1;
  }
  if (ahead >= MAX_WAITING)
    throw new RequestError("overloaded", "the cluster is behind with its agents: try again shortly");
  waiting.add(entry);
  try {
    return await call();
  } finally {
    waiting.delete(entry);
  }
}
