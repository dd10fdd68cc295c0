/** All that a doorbell ever carries. The platform answers a ping without waking the cluster's object. */
export const DOORBELL = { ping: "ping", pong: "pong", ring: "poll", trouble: "trouble", waiting: "waiting" } as const;

/** The longest that an agent waits for a 429's `Retry-After`, and that its saying `waiting` excuses. */
export const MAX_WAIT_MS = 60_000;
