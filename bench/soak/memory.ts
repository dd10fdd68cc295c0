import type { Cluster } from "../../test/testbed/support/cluster.ts";
import { status, workerdOn } from "../process-memory.ts";
import { median } from "../statistics.ts";

const SAMPLE_MS = 1_000;

/** A heap breathes by about this much between collections. */
const TOLERATED_GROWTH = 1.15;

/** Samples the resident memory of the agents and of workerd during `work`. Resolves with what wasn't flat. */
export async function watchMemory(cluster: Cluster, work: () => Promise<void>): Promise<string[]> {
  const subjects = [
    ...cluster.agents.map(({ host, pid }) => ({ name: `${host.name}'s agent`, pid })),
    { name: "workerd", pid: workerdOn(cluster.controlPlane.testbed) },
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
