// A service's state and count, as its page and the list both show them.
import type { Service } from "../../schemas/api/service.ts";
import type { Shown } from "../parts/looks.ts";
import { State } from "../parts/state.tsx";
import { Replicas } from "../parts/text.tsx";
import { number } from "../text/words.ts";

/** A global service that loses a node is still `converged`, on fewer nodes, and mustn't look as if all were well. */
export const worstOf = ({ state, lost }: Service): Shown => (lost > 0 ? "lost" : state);

function remarksOn({ lost, job, rollout }: Service): string[] {
  const undoing = rollout?.state === "completed" ? "rolled back" : "rolling back";
  return [
    lost > 0 ? `${number(lost)} lost` : "",
    job?.exitCode ? `exit code ${job.exitCode}` : "",
    rollout?.state === "paused" ? "paused" : rollout?.rolledBackFrom ? undoing : "",
  ].filter(Boolean);
}

export function Standing({ service }: { service: Service }) {
  const remarks = remarksOn(service).join(", ");
  return <State of={service.state} looksLike={worstOf(service)} remark={remarks} />;
}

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
