import type { Status, Warning } from "../../../schemas/api/status.ts";
import { IDLE_SYNC_MS } from "../../../schemas/protocol/doorbell.ts";
import { SYNCS_PER_LEASE } from "../../../schemas/protocol/sync.ts";
import { someOf } from "../primitives/format.ts";
import { lastCallMs } from "../state/outage-grace.ts";
import type { NodeRecord } from "../state/records.ts";
import { isLive } from "../state/records.ts";
import type { State } from "../state/state.ts";
import { assignmentsFor } from "../sync/assignments.ts";

const DAY_MS = 86_400_000;
const FREE_REQUESTS_PER_DAY = 100_000;
const PINGS_PER_REQUEST = 20;

/** What Cloudflare would bill the cluster's object for in a day with no change and no reader. */
export function forecastView(state: State): Status["forecast"] {
  const { heartbeatMs, downAfterMs } = state.timings;
  const anyFence = [...state.templates.values()].some(({ template }) => template.fenceAfterMs !== undefined);
  let perMs = state.liveNodeCount > 0 ? 1 / (downAfterMs - lastCallMs(downAfterMs) - heartbeatMs) : 0;
  for (const node of state.nodes.values()) {
    if (!isLive(node)) continue;
    const leasePaceMs = anyFence ? assignmentsFor(state, node.id).fenceAfterMs / SYNCS_PER_LEASE : Infinity;
    const syncMs = Math.min(state.liveness.hasDoorbell(node) ? IDLE_SYNC_MS : heartbeatMs, leasePaceMs);
    // A sync stands in for the ping that would have been due.
    perMs += 1 / syncMs + (Math.ceil(syncMs / heartbeatMs) - 1) / syncMs / PINGS_PER_REQUEST;
  }
  return { requestsPerDay: Math.round((perMs * DAY_MS) / 100) * 100, freeRequestsPerDay: FREE_REQUESTS_PER_DAY };
}

/** A node that has just joined, or whose socket was just dropped, is about to open one. */
const lacksDoorbell = (state: State, node: NodeRecord, now: number) =>
  isLive(node) && now - (state.liveness.of(node.id)?.pollingSince ?? now) >= state.timings.downAfterMs;

export function doorbellWarnings(state: State, now: number): Warning[] {
  const names = [...state.nodes.values()].flatMap((node) => (lacksDoorbell(state, node, now) ? node.name : []));
  if (names.length === 0) return [];
  const list = someOf(names);
  const message =
    names.length === 1 ? `node ${list} has no doorbell` : `${names.length} nodes have no doorbell: ${list}`;
  const reason = "polling takes many more requests; the agent's log says why it can't open a WebSocket";
  return [{ kind: "no-doorbell", message, reason }];
}
