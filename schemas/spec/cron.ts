import { Cron } from "croner";
import type { ServiceSpec } from "./service-spec.ts";

type Schedule = NonNullable<ServiceSpec["schedule"]>;

/** A step such as MON/2 ends on Saturday in Kubernetes and Nomad, where the library would go on to Sunday. */
function withWeekToSaturday(cron: string): string {
  const fields = cron.trim().split(/\s+/);
  const weekday = fields.length === 5 ? 4 : 5;
  return fields
    .map((field, index) => (index === weekday ? field.replace(/(?<=^|,)(\w+)\//g, "$1-6/") : field))
    .join(" ");
}

/** Undefined if it never comes again. Without a callback, the library starts no timer. */
export function nextTime({ cron, timeZone = "UTC" }: Schedule, after: number): number | undefined {
  // Kubernetes and Nomad read 0/5 as 0-59/5, which the library calls sloppy.
  return new Cron(withWeekToSaturday(cron), { timezone: timeZone, sloppyRanges: true })
    .nextRun(new Date(after))
    ?.getTime();
}

/** What is wrong with a schedule, starting with the field's name. */
export function scheduleProblem(schedule: Schedule, now: number): string | undefined {
  try {
    new Intl.DateTimeFormat("en", { timeZone: schedule.timeZone });
  } catch {
    return `schedule.timeZone: ${schedule.timeZone} is not a time zone, such as Europe/Oslo`;
  }
  try {
    // The library would read text with a colon as a single date.
    if (schedule.cron.includes(":")) return "schedule.cron: must be a cron expression, such as 0 3 * * *";
    return nextTime(schedule, now) === undefined ? "schedule.cron: names no time that is still to come" : undefined;
  } catch (error) {
    return `schedule.cron: ${(error as Error).message.replace(/^CronPattern: /, "")}`;
  }
}
