import { setTimeout as sleep } from "node:timers/promises";
import type { Cluster } from "../../test/testbed/support/cluster.ts";

const SETTLE_MS = 120_000;
const STEADY_MS = 10_000;

/** Waits until engines and API have agreed for a while. Resolves with what is still wrong if they never do. */
export async function settle(cluster: Cluster): Promise<string[]> {
  const deadline = performance.now() + SETTLE_MS;
  let steadySince = performance.now();
  for (;;) {
    const problems = await disagreements(cluster);
    const now = performance.now();
    if (problems.length > 0) steadySince = now;
    if (problems.length > 0 ? now > deadline : now - steadySince > STEADY_MS) return problems;
    await sleep(500);
  }
}

async function disagreements(cluster: Cluster): Promise<string[]> {
  const [nodes, services, tasks] = await Promise.all([cluster.nodes(), cluster.services(), cluster.tasks()]);
  const problems: string[] = [];
  for (const { name, status, reason } of nodes) {
    if (status !== "ready") problems.push(`node ${name} is ${status}: ${reason}`);
  }
  for (const { name, state, running, desired, reason } of services) {
    if (state !== "converged" || running !== desired)
      problems.push(`service ${name} is at ${running}/${desired}: ${reason}`);
  }

  const said = tasks.map(({ node, service, state, containerId }) => `${node} ${service} ${state} ${containerId}`);
  const held: string[] = [];
  for (const { host } of cluster.agents) {
    for (const { id, name, state, labels } of await host.containers()) {
      // A slot's last failed container is kept on purpose, for its logs.
      if (state !== "running" && name.includes(".failed-")) continue;
      held.push(`${host.name} ${labels["muster.service"]} ${state} ${id}`);
    }
  }
  return [
    ...problems,
    ...said.filter((line) => !held.includes(line)).map((line) => `only the API has: ${line}`),
    ...held.filter((line) => !said.includes(line)).map((line) => `only an engine has: ${line}`),
  ];
}
