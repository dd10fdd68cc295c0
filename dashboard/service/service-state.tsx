// A service's state and count, as its page and the list both show them.
import type { Service } from "../../schemas/api/service.ts";
import type { Shown } from "../parts/looks.ts";
import { lookOfService } from "../parts/problem-looks.ts";
import type { Standing } from "../parts/state.tsx";
import { Replicas } from "../parts/text.tsx";
import { number } from "../text/words.ts";

export const worstOf = (service: Service): Shown => lookOfService(service, service.lost > 0);

export function standingOf(service: Service): Standing {
  const { state, problem, lost, job, rollout } = service;
  const of = problem === "rolled-back" && state === "converged" ? "rolled back" : state;
  const undoing = rollout?.state === "completed" ? "rolled back" : "rolling back";
  const remarks = [
    lost > 0 && `${number(lost)} lost`,
    problem === "crash-loop" && "crashing",
    job?.exitCode ? `exit code ${job.exitCode}` : job?.failedRuns && "last run failed",
    job?.queued && "next run queued",
    rollout?.state === "paused" ? "paused" : rollout?.rolledBackFrom && undoing,
  ];
  return { of, looksLike: worstOf(service), remark: remarks.filter((remark) => remark && remark !== of).join(", ") };
}

/** A service that is back on its old revision has converged, and so has no reason of its own. */
export const reasonOf = ({ reason, problem, rollout }: Service) =>
  reason || (problem === "rolled-back" ? (rollout?.failure ?? "") : "");

/** A job, or a migration that has ended, is measured by what has completed, and any other service by what runs. */
export function Count({ job, running, completed, desired }: Service) {
  if (!job && (running > 0 || completed === 0)) return <Replicas running={running} desired={desired} />;
  if (job?.run === 0) return <span class="quiet">no run yet</span>;
  return (
    <>
      <Replicas running={completed} desired={desired} /> completed{running > 0 && `, ${number(running)} running`}
    </>
  );
}
