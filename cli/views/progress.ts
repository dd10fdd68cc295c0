import type { ExplainRow, Service } from "../../schemas/api/service.ts";
import type { StackDetail } from "../../schemas/api/stack.ts";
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
  const summary = [paint("strong", service.name), ": ", count(service), ", ", serviceState(service)];
  return [...excerpt(rows, `muster service ps ${service.name}`), summary];
}

/** A line for each of these services of the stack, in this order. */
export function releaseProgress({ services }: StackDetail, names: string[]): Line[] {
  const rows = names
    .flatMap((name) => services.find((service) => service.name === name) ?? [])
    .map((service) => [paint("strong", service.name), count(service), serviceState(service), service.reason]);
  return indent(align(rows));
}

function count(service: Service): Line {
  const { job, upToDate, running } = service;
  return [replicas(service, " running"), !job && upToDate < running ? `, ${upToDate} up to date` : ""];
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
