import type { Service } from "../../schemas/api/service.ts";

export type Verdict =
  | { kind: "converged" | "blocked" | "held" | "crashing" | "overtaken" }
  | { kind: "ran"; exitCode: number }
  | { kind: "rolled-back" };

/** Whether `current` is Muster's own undoing of the revision in `changed`. */
export const isUndoing = (changed: Service, { id, revision, rollout }: Service) =>
  id === changed.id &&
  revision !== changed.revision &&
  rollout?.rolledBackFrom === changed.revision &&
  rollout.failure !== null;

/** A run that is already due is waiting for the last one to end. */
function runOf({ job, updatedAt }: Service): number {
  return (job?.run ?? 0) + Number(!!job?.nextRunAt && job.nextRunAt <= updatedAt);
}

/** How the change that left a service as `changed` has ended, or undefined while it hasn't. */
export function verdictOn(changed: Service, current: Service): Verdict | undefined {
  const { id, revision, state, job } = current;
  if (isUndoing(changed, current)) return state === "converging" ? undefined : { kind: "rolled-back" };
  if (id !== changed.id || revision !== changed.revision) return { kind: "overtaken" };
  if (job && job.exitCode !== null)
    return job.run < runOf(changed) ? undefined : { kind: "ran", exitCode: job.exitCode };
  return state === "converging" ? undefined : { kind: state };
}
