import { isRestorable, rollBack } from "../services/revisions.ts";
import type { RevisionRecord, RolloutRecord, ServiceRecord } from "../state/records.ts";
import type { State } from "../state/state.ts";
import { replacementReasonOf } from "./replacement-reason.ts";
import { policyOf } from "./update-policy.ts";

export const isPaused = (state: State, { spec }: ServiceRecord) => state.rollouts.get(spec.name)?.state === "paused";

/** How many more slots that are serving may be disturbed. One budget covers all revisions. */
export function budgetOf(state: State, service: ServiceRecord): number {
  if (isPaused(state, service)) return 0;
  return Math.max(0, policyOf(state, service).parallelism - state.turnsTakenIn(service.spec.name));
}

function judgeRevision(state: State, { spec, revision }: ServiceRecord, outcome: RevisionRecord["outcome"]): void {
  const record = state.revisionsOf(spec.name).find((one) => one.revision === revision);
  if (record) state.putRevision({ ...record, outcome });
}

/** Pauses or rolls back a rollout that has had too many failures. */
export function haltIfFailing(state: State, service: ServiceRecord, now: number): void {
  const { name } = service.spec;
  const rollout = state.rollouts.get(name);
  if (rollout?.state !== "updating" || rollout.failures === 0) return;
  const { allowedFailures, failureAction } = policyOf(state, service);
  if (rollout.failures <= allowedFailures) return;

  judgeRevision(state, service, "failed");
  const good = state.revisionsOf(name).findLast((one) => one.outcome === "completed" && isRestorable(state, one));
  if (failureAction === "rollback" && good) {
    rollBack(state, service, good, now, rollout.lastFailure);
    return;
  }
  state.putRollout(name, { ...rollout, state: "paused", failure: rollout.lastFailure, fallback: good?.specHash });
  const message = `revision ${service.revision} of service ${name} is paused: ${rollout.lastFailure}`;
  state.journal.log({ type: "rollout.paused", service: name, message });
}

function isDone(state: State, service: ServiceRecord, rollout: RolloutRecord): boolean {
  const { name, replicas } = service.spec;
  const paused = rollout.state === "paused";
  for (const { handover, previous } of state.handoversOf(name)) {
    if (previous) return false;
    // Failures that were within the budget are accepted. A paused rollout ends only if they all mend.
    if (handover?.restUntil === undefined && (paused || !handover?.failed)) return false;
  }
  for (const line of [state.dirty.queued, state.dirty.waiting]) {
    for (const id of line.get(name)) {
      const slot = state.slots.get(id);
      if (slot?.task && replacementReasonOf(state, service, slot, slot.task)?.kind === "outdated") return false;
    }
  }
  const slots = [...state.slotsOf(name)];
  if (paused && slots.some(({ retired }) => retired.length > 0)) return false;
  return replicas === 0 || slots.some(({ task }) => task);
}

export function completeIfDone(state: State, service: ServiceRecord): void {
  const { name } = service.spec;
  const rollout = state.rollouts.get(name);
  if (!rollout || rollout.state === "completed" || !isDone(state, service, rollout)) return;
  const failure = rollout.state === "paused" ? undefined : rollout.failure;
  state.putRollout(name, { ...rollout, state: "completed", failure, fallback: undefined });
  // Only a revision that has been seen to work everywhere is fit to roll back to.
  const hasFailures = [...state.handoversOf(name)].some(({ handover }) => handover?.failed);
  if (!hasFailures && service.spec.replicas !== 0) judgeRevision(state, service, "completed");
  const message = `revision ${service.revision} of service ${name} has been rolled out`;
  state.journal.log({ type: "rollout.completed", service: name, message });
}
