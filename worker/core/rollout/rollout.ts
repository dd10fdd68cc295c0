import { setOutcome } from "../services/revisions.ts";
import type { RolloutRecord, ServiceRecord } from "../state/records.ts";
import type { State } from "../state/state.ts";
import { replacementReasonOf } from "./replacement-reason.ts";
import { policyOf } from "./update-policy.ts";

export const isPaused = (state: State, { spec }: ServiceRecord) => state.rollouts.get(spec.name)?.state === "paused";

/** How many more slots that are serving may be disturbed. One budget covers all revisions. */
export function budgetOf(state: State, service: ServiceRecord): number {
  if (isPaused(state, service)) return 0;
  return Math.max(0, policyOf(state, service).parallelism - state.turnsTakenIn(service.spec.name));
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
  if (!hasFailures && service.spec.replicas !== 0) setOutcome(state, service, "completed");
  const message = `revision ${service.revision} of service ${name} has been rolled out`;
  state.journal.log({ type: "rollout.completed", service: name, message });
}
