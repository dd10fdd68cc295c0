import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import type { Cluster } from "../../test/testbed/support/cluster.ts";
import { median } from "../statistics.ts";

const SAMPLE_MS = 1_000;

/** A heap breathes by about this much between collections. */
const TOLERATED_GROWTH = 1.15;

/** Samples the resident memory of the agents and of workerd during `work`. Resolves with what wasn't flat. */
export async function watchMemory(cluster: Cluster, work: () => Promise<void>): Promise<string[]> {
  const hubPids = execFileSync("ip", ["netns", "pids", `${cluster.controlPlane.testbed.name}-hub`], {
    encoding: "utf8",
  });
  const workerd = hubPids
    .split("\n")
    .map(Number)
    .find((pid) => status(pid, "Name") === "workerd");
  const subjects = [
    ...cluster.agents.map(({ host, pid }) => ({ name: `${host.name}'s agent`, pid })),
    { name: "workerd", pid: workerd },
  ].map((subject) => ({ ...subject, samples: [] as number[] }));

  const sampling = setInterval(() => {
    for (const { pid, samples } of subjects) samples.push(Number(status(pid, "VmRSS")) / 1_024);
  }, SAMPLE_MS);
  await work().finally(() => clearInterval(sampling));

  return subjects.flatMap(({ name, samples }) => {
    if (samples.some(Number.isNaN)) return [`${name} ended by itself`];
    // The first quarter is left out: a new process is still growing to its size.
    const quarter = Math.ceil(samples.length / 4);
    const [early, late] = [median(samples.slice(quarter, 2 * quarter)), median(samples.slice(-quarter))];
    const summary = `${name} went from ${early.toFixed(0)} to ${late.toFixed(0)} MiB`;
    console.log(summary);
    return late <= early * TOLERATED_GROWTH ? [] : [summary];
  });
}

function status(pid: number | undefined, field: string): string | undefined {
  try {
    return new RegExp(`^${field}:\\s*(\\S+)`, "m").exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
  } catch {
    return undefined;
  }
}
