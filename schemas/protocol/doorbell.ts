/** All that a doorbell ever carries. The platform answers a ping without waking the cluster's object. */
export const DOORBELL = { ping: "ping", pong: "pong", ring: "poll", trouble: "trouble" } as const;

/** How often an agent with a doorbell syncs when nothing happens. */
export const IDLE_SYNC_MS = 5 * 60_000;
