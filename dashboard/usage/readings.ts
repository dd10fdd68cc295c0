// What a line on the charts stands for: a task on a service's page, and a service on a node's.
import type { TaskStats } from "../../schemas/protocol/session.ts";

export interface Reading extends Pick<TaskStats, "cpuPercent" | "memoryBytes" | "memoryLimitBytes"> {
  name: string;
}

/** By something that stays the same from sample to sample. */
export type Readings = Map<string, Reading>;

/** Keyed by id, since a slot has two tasks during some updates. */
export const byTask = (rows: TaskStats[]): Readings =>
  new Map(
    rows.map(({ task, service, slot, cpuPercent, memoryBytes, memoryLimitBytes }) => [
      task,
      { name: `${service}.${slot}`, cpuPercent, memoryBytes, memoryLimitBytes },
    ]),
  );

/** A task with no limit gives its node's memory as one, so limits add up only that far. */
export function byService(rows: TaskStats[], nodeMemoryBytes: number): Readings {
  const sums: Readings = new Map();
  for (const { service, cpuPercent, memoryBytes, memoryLimitBytes } of rows) {
    const sum = sums.get(service) ?? { name: service, cpuPercent: 0, memoryBytes: 0, memoryLimitBytes: 0 };
    sum.cpuPercent += cpuPercent;
    sum.memoryBytes += memoryBytes;
    sum.memoryLimitBytes = Math.min(sum.memoryLimitBytes + memoryLimitBytes, nodeMemoryBytes || Infinity);
    sums.set(service, sum);
  }
  return sums;
}
