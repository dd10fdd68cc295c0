import { isJob } from "../../../schemas/spec/modes.ts";
import type { ServiceSpec } from "../../../schemas/spec/service-spec.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import type { State } from "../state/state.ts";
import { wantsSlot } from "../tasks/slot-owner.ts";
import { type TaskStatus, taskStatus } from "../tasks/status.ts";
import { slotsOfRun } from "./jobs.ts";
import { runsOnce } from "./specs.ts";

/** Compose has no jobs, so it may be of any mode. */
export const canBeMigration = (spec: ServiceSpec) =>
  isJob(spec) ? !spec.schedule : (spec.restart?.condition ?? "any") !== "any";

/** Others wait to see it complete, and it can. */
export const isMigration = (state: State, { spec }: Pick<ServiceRecord, "spec">) =>
  state.isAwaitedToComplete(spec.name) && canBeMigration(spec);

export const runsToCompletion = (state: State, service: Pick<ServiceRecord, "spec">) =>
  runsOnce(service.spec) || isMigration(state, service);

/** For each slot that the service wants, how its task is doing, if that has the current template. */
export function currentStatuses(state: State, service: ServiceRecord): (TaskStatus | undefined)[] {
  return slotsOfRun(state, service, service.runs?.at(-1)?.run).flatMap((slot) => {
    const task = slot.completion?.task ?? slot.task;
    if (!wantsSlot(state, service, slot) || (!task && service.spec.replicas === undefined)) return [];
    // Only a task's state is used, and that doesn't depend on the time.
    return task?.specHash === service.specHash ? taskStatus(state, slot, task, 0) : undefined;
  });
}

export function hasCompleted(state: State, service: ServiceRecord): boolean {
  if (service.skipped || state.rollouts.get(service.spec.name)?.ranToEnd) return true;
  const statuses = currentStatuses(state, service);
  const completed = statuses.filter((status) => status?.state === "completed").length;
  return completed > 0 && completed >= (service.spec.replicas ?? statuses.length);
}

/** For what runs to completion: it won't, unless it is run again. */
export const hasFailed = (state: State, service: ServiceRecord) =>
  !hasCompleted(state, service) &&
  (state.rollouts.get(service.spec.name)?.state === "paused" ||
    currentStatuses(state, service).some((status) => status?.state === "failed"));
