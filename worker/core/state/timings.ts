import type { ClusterSettings } from "../../../schemas/api/cluster.ts";
import { toMs } from "../../../schemas/primitives/duration.ts";

/** One object serves about a thousand requests a second; this keeps heartbeats to a third of that. */
const DOWN_AFTER_MS_PER_NODE = 10;
const HEARTBEATS_PER_DOWN_AFTER = 3;

/** An idle sync only guards against a fault, and is a billed request. Up to fifty nodes make about one a minute in all. */
const IDLE_SYNC_MS = { perNode: 72_000, least: 5 * 60_000, most: 60 * 60_000 };

export interface Timings {
  downAfterMs: number;
  heartbeatMs: number;
  /** Agents that all come back within this long make no more requests than their heartbeats would. */
  spreadMs: number;
  /** How often an agent with a doorbell syncs when nothing happens. */
  idleSyncMs: number;
  pruneAfterMs: number;
  forgetAfterMs: number;
}

export function timingsOf(settings: ClusterSettings, nodeCount: number): Timings {
  const downAfterMs = Math.max(toMs(settings.downAfter), nodeCount * DOWN_AFTER_MS_PER_NODE);
  return {
    downAfterMs,
    heartbeatMs: Math.floor(downAfterMs / HEARTBEATS_PER_DOWN_AFTER),
    spreadMs: Math.floor((nodeCount * DOWN_AFTER_MS_PER_NODE) / HEARTBEATS_PER_DOWN_AFTER),
    idleSyncMs: Math.min(IDLE_SYNC_MS.most, Math.max(IDLE_SYNC_MS.least, nodeCount * IDLE_SYNC_MS.perNode)),
    pruneAfterMs: toMs(settings.pruneAfter),
    forgetAfterMs: settings.forgetAfter === null ? Infinity : toMs(settings.forgetAfter),
  };
}
