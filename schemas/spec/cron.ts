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

const FIELDS = [
  ["second", "0-59"],
  ["minute", "0-59"],
  ["hour", "0-23"],
  ["day of the month", "1-31"],
  ["month", "1-12 or JAN-DEC"],
  ["day of the week", "0-7 or SUN-SAT"],
] as const;

/** How many of each unit make the next, and the expression for a step of it. */
const STEPS: Record<string, [number, (step: string) => string]> = {
  s: [60, (step) => `${step} * * * * *`],
  m: [60, (step) => `${step} * * * *`],
  h: [24, (step) => `0 ${step} * * *`],
};

/** An expression with the period of `@every 15m`. Only a period that divides the next unit has one. */
export function cronForInterval(text: string): string | undefined {
  const [, amount, unit = ""] = /^@every\s+(\d+)([smh])$/.exec(text.trim()) ?? [];
  const [count, [whole, expression] = []] = [Number(amount), STEPS[unit]];
  if (!whole || !expression || whole % count !== 0) return undefined;
  return expression(count === whole ? "0" : count === 1 ? "*" : `*/${count}`);
}

/** Other schedulers take the time zone as a prefix, as in `CRON_TZ=Europe/Oslo 0 3 * * *`. */
export function splitTimeZone(text: string): Schedule {
  const [, timeZone, cron = text] = /^\s*(?:CRON_)?TZ=(\S+)\s+(.*)$/s.exec(text) ?? [];
  return { cron, ...(timeZone && { timeZone }) };
}

function nextIfReadable(schedule: Schedule, now: number): number | "unreadable" | undefined {
  try {
    // The library would read text with a colon as a single date.
    return schedule.cron.includes(":") ? "unreadable" : nextTime(schedule, now);
  } catch {
    return "unreadable";
  }
}

/** The library's own messages speak of its internals, and count fields from zero. */
function whyUnreadable(cron: string): string {
  const { timeZone } = splitTimeZone(cron);
  if (timeZone) return `can't start with a time zone: remove that, and give ${timeZone} as the schedule's timeZone`;
  const words = cron.trim().split(/\s+/);
  const [first = ""] = words;
  if (first === "@reboot") return "@reboot isn't supported: a job with no schedule runs once, when it is deployed";
  if (first === "@every")
    return `@every isn't supported: name the times, as in "${cronForInterval(cron) ?? "*/15 * * * *"}"`;
  if (first.startsWith("@")) return "must be @hourly, @daily, @weekly, @monthly, @yearly or a cron expression";
  const fields = words.length === 5 ? FIELDS.slice(1) : words.length === 6 ? FIELDS : [];
  for (const [index, [name, range]] of fields.entries()) {
    const alone = words.map((word, place) => (place === index ? word : "*")).join(" ");
    if (nextIfReadable({ cron: alone }, 0) === "unreadable")
      return `the ${name} can't be ${words[index]}: use ${range}, or *, a list, a rising range or a step such as */2`;
  }
  return 'must be a cron expression of five fields, or six with seconds first, such as "0 3 * * *"';
}

export interface ScheduleProblem {
  field: "cron" | "timeZone";
  message: string;
}

export function scheduleProblem(schedule: Schedule, now: number): ScheduleProblem | undefined {
  try {
    new Intl.DateTimeFormat("en", { timeZone: schedule.timeZone });
  } catch {
    return { field: "timeZone", message: `${schedule.timeZone} is not a time zone, such as Europe/Oslo` };
  }
  const next = nextIfReadable(schedule, now);
  if (next === "unreadable") return { field: "cron", message: whyUnreadable(schedule.cron) };
  return next === undefined ? { field: "cron", message: "names no time that is still to come" } : undefined;
}
