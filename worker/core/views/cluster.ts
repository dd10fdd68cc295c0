import type { Cluster } from "../../../schemas/api/cluster.ts";
import { NodeStatus } from "../../../schemas/api/node.ts";
import type { State } from "../state/state.ts";
import { BRAKE_REASON } from "../tasks/status.ts";

export function clusterView(state: State): Cluster {
  const { id, name, createdAt, settings } = state.cluster;
  const nodes = { initializing: 0, ready: 0, unhealthy: 0, down: 0, left: 0 };
  for (const status of NodeStatus.options) nodes[status] = state.nodesThatAre(status).size;
  const brakedUntil = Math.max(0, ...Array.from(state.nodesThatAre("braked"), (node) => node.brakedUntil ?? 0));
  const brake = brakedUntil > 0 ? { until: state.wallClock.timestamp(brakedUntil), reason: BRAKE_REASON } : null;
  return {
    id,
    name,
    createdAt: state.wallClock.timestamp(createdAt),
    settings,
    nodes,
    services: state.services.size,
    brake,
  };
}
