import { isJob } from "../../../schemas/spec/modes.ts";
import { type ServiceRecord, visibleTasks } from "../state/records.ts";
import type { State } from "../state/state.ts";
import { taskStatus } from "../tasks/status.ts";
import { slotsOfRun } from "./jobs.ts";

/** The first dependency that the service's first start is still waiting for. One that is gone holds nothing up. */
export function unmetDependency(
  state: State,
  { spec }: ServiceRecord,
): { service: string; reason: string } | undefined {
  for (const { service: name, condition = "healthy" } of spec.dependsOn ?? []) {
    const other = state.services.get(name);
    if (!other || other.spec.replicas === 0) continue;
    const slots = slotsOfRun(state, other, other.runs?.at(-1)?.run);
    // Only a task's state is used here, and that doesn't depend on the time.
    const statuses = slots.flatMap((slot) => visibleTasks(slot).map((task) => taskStatus(state, slot, task, 0)));
    const completed = statuses.filter((status) => status.state === "completed").length;
    const met =
      condition === "completed" || (isJob(other.spec) && condition === "healthy")
        ? completed > 0 && completed >= (other.spec.replicas ?? slots.length)
        : statuses.some(
            ({ state, reported }) =>
              state === "running" || state === "completed" || (condition === "started" && reported?.containerId),
          );
    if (!met)
      return {
        service: name,
        reason: `waiting for service ${name} to ${condition === "completed" ? "complete" : "start"}`,
      };
  }
  return undefined;
}
