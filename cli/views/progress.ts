import type { ExplainRow, Service } from "../../schemas/api/service.ts";
import type { Task } from "../../schemas/api/task.ts";
import { type Line, paint } from "../terminal/line.ts";
import { align, indent } from "../terminal/table.ts";
import { NONE, relativeTime, replicas, serviceState, state, taskName } from "./cells.ts";

const MAX_ROWS = 12;

/** A service's tasks and its count. Where they don't all fit, those that aren't running come first. */
export function progress(service: Service, tasks: Task[]): Line[] {
  const isRunning = (task: Task) => Number(task.state === "running");
  const ordered = tasks.length > MAX_ROWS ? tasks.toSorted((a, b) => isRunning(a) - isRunning(b)) : tasks;
  const rows = ordered.map((task) => [
    taskName(task),
    task.node ?? NONE,
    paint("faint", `revision ${task.revision}`),
    state(task.state),
    task.reason,
  ]);
  const updated = !service.job && service.upToDate < service.running ? `, ${service.upToDate} up to date` : "";
  const summary = [
    paint("strong", service.name),
    ": ",
    replicas(service, " running"),
    `${updated}, `,
    serviceState(service),
  ];
  return [...excerpt(rows, `muster service ps ${service.name}`), summary];
}

export function nextRun({ name, job }: Service): Line {
  const time = job?.nextRunAt;
  return time ? `${name} next runs at ${time}, ${relativeTime(time)}.` : `${name} has no run to come on its schedule.`;
}

/** The nodes that a service isn't on, and why. */
export function absences(name: string, explanation: ExplainRow[]): Line[] {
  const rows = explanation.filter((row) => !row.placed).map((row) => [row.node, row.reason]);
  return rows.length > 0 ? [`${name} isn't on these nodes:`, ...excerpt(rows, `muster service explain ${name}`)] : [];
}

function excerpt(rows: Line[][], commandForAll: string): Line[] {
  const more =
    rows.length > MAX_ROWS ? [paint("faint", `and ${rows.length - MAX_ROWS} more: see "${commandForAll}"`)] : [];
  return indent([...align(rows.slice(0, MAX_ROWS)), ...more]);
}
