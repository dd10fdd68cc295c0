import { hasCompleted, isMigration } from "../services/completion.ts";
import { setOutcome } from "../services/history.ts";
import { isCanary } from "../services/holds.ts";
import type { RolloutRecord, ServiceRecord } from "../state/service-records.ts";
import type { SlotRecord } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { ownerOf } from "../tasks/slot-owner.ts";
import { replacementReasonOf } from "./replacement-reason.ts";
import { policyOf } from "./update-policy.ts";

/** How many more slots that are serving may be disturbed. One budget covers all revisions. */
export function budgetOf(state: State, service: ServiceRecord): number {
  return Math.max(0, policyOf(state, service).parallelism - state.turnsTakenIn(service.spec.name));
}

function isDone(state: State, service: ServiceRecord, rollout: RolloutRecord): boolean {
  const { name, replicas } = service.spec;
  const paused = rollout.state === "paused";
  if (service.gated) return false;
  for (const { handover, previous } of state.handoversOf(name)) {
    if (previous) return false;
    // Failures that were within the budget are accepted. A paused rollout ends only if they all mend.
    if (handover?.restUntil === undefined && (paused || !handover?.failed)) return false;
  }
  // A drain is given as the reason first, though the task may be an old one too.
  const isOutdated = (slot: SlotRecord | undefined) =>
    slot?.task &&
    (slot.task.specHash !== service.specHash ||
      replacementReasonOf(state, service, slot, slot.task)?.kind === "outdated");
  for (const line of [state.dirty.queued, state.dirty.waiting]) {
    for (const id of line.get(name)) if (isOutdated(state.slots.get(id))) return false;
  }
  const slots = [...state.slotsOf(name)];
  // Slots that are held back stand in no line, and nor do those that a drain leaves until last.
  if (slots.some(isOutdated)) return false;
  if (rollout.canaries && slots.some((slot) => !isCanary(state, service, slot) && ownerOf(state, slot))) return false;
  if (paused && slots.some(({ retired }) => retired.length > 0)) return false;
  if (isMigration(state, service) && replicas !== 0) return hasCompleted(state, service);
  return replicas === 0 || service.skipped === true || slots.some(({ task }) => task);
}

export function completeIfDone(state: State, service: ServiceRecord): void {
  const { name } = service.spec;
  const rollout = state.rollouts.get(name);
  if (!rollout || rollout.state === "completed" || !isDone(state, service, rollout)) return;
  const failure = rollout.state === "paused" ? undefined : rollout.failure;
  const ranToEnd = (isMigration(state, service) && hasCompleted(state, service)) || undefined;
  state.putRollout(name, {
    ...rollout,
    state: "completed",
    failure,
    fallback: undefined,
    canaries: undefined,
    ranToEnd,
  });
  // Only a revision that has been seen to work everywhere is fit to roll back to.
  const hasFailures = [...state.handoversOf(name)].some(({ handover }) => handover?.failed);
  if (!hasFailures && service.spec.replicas !== 0) setOutcome(state, service, "completed");
  const message = `revision ${service.revision} of service ${name} has been rolled out`;
  state.journal.log({ type: "rollout.completed", service: name, message });
}
