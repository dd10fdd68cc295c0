// Compose has no key for a schedule, so it is written under `x-muster`.
import { cronForInterval, scheduleProblem, splitTimeZone } from "../../../schemas/spec/cron.ts";
import type { Field } from "../reader/field.ts";
import { asMap } from "./merge.ts";
import type { Context } from "./project.ts";

/** The line to write: with the same schedule if Muster can say it, or else with an example. */
function howToSchedule(given: unknown): string {
  const { cron: text, timeZone } = splitTimeZone(typeof given === "string" ? given : "");
  const cron = cronForInterval(text) ?? text;
  if (scheduleProblem({ cron, timeZone }, Date.now()))
    return 'a cron expression under the service, as in x-muster: {schedule: "0 3 * * *"}';
  const schedule = timeZone ? `{cron: ${JSON.stringify(cron)}, timeZone: ${timeZone}}` : JSON.stringify(cron);
  return `x-muster: {schedule: ${schedule}} under the service`;
}

export const misplacedSchedule = (field: Field) =>
  field.refuse(`isn't a key of Compose's: write ${howToSchedule(field.data)}`);

/** A schedule makes a service a job. Needs `deploy` to have been read. */
export function readSchedule(context: Context): void {
  const { service, draft } = context;
  const schedule = service.get("x-muster")?.get("schedule");
  if (!schedule) return void noteCronLabels(context);
  if (schedule.isMap) draft.putNative(schedule.with(new Map([["schedule", schedule]])));
  else draft.put(schedule, { schedule: { cron: schedule.text() } });
  draft.put(schedule, { mode: draft.spec.mode?.startsWith("global") ? "global-job" : "job" });
  if (draft.spec.replicas === 0)
    draft.originOf(["replicas"]).note("each run of the schedule starts no task: remove it");
}

function noteCronLabels({ service, draft }: Context): void {
  const andReplicas = draft.spec.replicas === 0 ? ", and remove replicas: 0" : "";
  for (const labels of [service.get("deploy")?.get("labels"), service.get("labels")]) {
    const entries = labels
      ? asMap(labels)
          .entries()
          .filter(([key]) => key.startsWith("swarm.cronjob."))
      : [];
    const cron = new Map(entries).get("swarm.cronjob.schedule");
    (cron ?? entries[0]?.[1])?.note(
      `has no effect: swarm-cronjob needs Swarm's API, so write ${howToSchedule(cron?.data)}${andReplicas}`,
    );
  }
}
