import type { ReportedTask } from "../../schemas/sync.ts";
import { SLOW_PREPARATION_MS, type Supervisor } from "./supervisor.ts";

type Status = Pick<ReportedTask, "state" | "reason">;

function statusOf(supervisor: Supervisor, now: number): Status {
  const { launch, instance, action, failure, history } = supervisor;
  const lastExit = history.lastExit?.reason;
  if (!launch && (supervisor.condemned || !instance)) return { state: "stopping", reason: failure?.message };
  if (action?.kind === "stop") return { state: "starting", reason: "its last container is stopping" };
  if (history.ended) return { state: history.ended.state, reason: lastExit };
  if (supervisor.isSeenUp) {
    if (instance?.state === "paused") return { state: "unhealthy", reason: "its container is paused" };
    return { state: "running", reason: lastExit && `it was restarted because ${lastExit}` };
  }
  if (launch?.standby && (supervisor.prepared || instance)) return { state: "prepared" };
  const state = history.restarts > 0 && !launch?.standby ? "restarting" : "starting";
  if (failure) return { state, reason: failure.message };
  if (action?.kind === "prepare" && now - action.since >= SLOW_PREPARATION_MS)
    return { state, reason: "pulling its image" };
  if (launch && !launch.standby && now >= supervisor.fence.stopAt) return { state, reason: "its lease has run out" };
  return { state, reason: lastExit };
}

export function describeTask(supervisor: Supervisor, now: number, maxReasonLength: number): ReportedTask {
  const { identity, launch, instance, failure, history } = supervisor;
  const { state, reason } = statusOf(supervisor, now);
  return {
    service: identity.service,
    slot: identity.slot,
    specHash: identity.specHash,
    state,
    reason: reason?.slice(0, maxReasonLength),
    containerId: instance?.id,
    hostPorts: instance?.hostPorts ?? launch?.hostPorts ?? [],
    restarts: history.restarts,
    exitCode: history.lastExit?.code,
    blockedPort: failure?.blockedPort,
  };
}
