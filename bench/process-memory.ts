import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import type { Testbed } from "../test/testbed/support/testbed.ts";

/** A field of /proc/PID/status. Sizes are in KiB. */
export function status(pid: number | undefined, field: string): string | undefined {
  try {
    return new RegExp(`^${field}:\\s*(\\S+)`, "m").exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  } catch {
    return undefined;
  }
}

/** The pid of the one on a testbed's hub. */
export function workerdOn({ name }: Testbed): number | undefined {
  const pids = execFileSync("ip", ["netns", "pids", `${name}-hub`], { encoding: "utf8" });
  return pids
    .split("\n")
    .map(Number)
    .find((pid) => status(pid, "Name") === "workerd");
}

/** How far each process's resident memory rose during `work`, by the kernel's own record of its peak. */
export async function peakGrowthMb(pids: (number | undefined)[], work: () => Promise<void>): Promise<number[]> {
  for (const pid of pids) writeFileSync(`/proc/${pid}/clear_refs`, "5");
  const before = pids.map((pid) => Number(status(pid, "VmRSS")));
  await work();
  return pids.map((pid, index) => ((Number(status(pid, "VmHWM")) - Number(before[index])) * 1_024) / 1e6);
}
