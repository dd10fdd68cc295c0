// How long each form of what-if takes the cluster's one thread, in the largest clusters that may ask it.
import { Command } from "@commander-js/extra-typings";
import type { MusterClient } from "../../client/index.ts";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { BARE_NODE_SIZE } from "../../worker/core/state/cluster-size.ts";
import { BASE, Fleet, image } from "../scale/fleet.ts";
import { read } from "../scale/operations.ts";
import { count, printTable } from "../scale/tables.ts";

const LOSS = { nodes: LIMITS.whatIfNodes, size: LIMITS.whatIfSize };
const EACH = { nodes: LIMITS.whatIfEachNodes, size: LIMITS.whatIfEachSize };

type Limit = Record<keyof typeof LOSS, number>;
type Fill = (client: MusterClient, tasks: number) => Promise<unknown>;
type Question = [title: string, Parameters<typeof read>[1]];

const plain: Fill = (client, replicas) => client.createService({ name: BASE, image: image(1), replicas });

const withVolumes: Fill = (client, replicas) => {
  const mounts = [{ type: "volume" as const, source: "data-{{.Task.Slot}}", target: "/data" }];
  return client.createService({ name: BASE, image: image(1), replicas, mounts });
};

/** Every node's loss has the scheduler try each waiting service again. */
const halfWaiting: Fill = async (client, tasks) => {
  await plain(client, tasks / 2);
  for (let index = 0; index < tasks / 2; index++)
    await client.createService({ name: `waits-${index}`, image: image(1), constraints: ["node.name==none"] });
};

function losing(title: string, nodes: number): Question {
  const lose = Array.from({ length: nodes }, (_, index) => `node-${index + 1}`);
  return [title, ["whatIf", (client) => client.whatIf({ lose })]];
}

const LOSSES = [losing("One node", 1), losing("Half of the nodes", LOSS.nodes / 2)];
const EACH_NODE: Question[] = [["Each node in turn", ["criticalNodes", (client) => client.criticalNodes()]]];

async function measure({ nodes, size }: Limit, cluster: string, fill: Fill, questions: Question[]) {
  // No node may go down for want of the thread.
  const fleet = new Fleet(nodes, { downAfter: "2m" });
  try {
    await fleet.start();
    await fill(fleet.client, size - nodes * BARE_NODE_SIZE);
    await fleet.converged(BASE);
    const rows: string[][] = [];
    for (const [title, question] of questions)
      rows.push([title, count(nodes), cluster, count((await read(fleet, question)).ms / 1_000, 2)]);
    return rows;
  } finally {
    await fleet.dispose();
  }
}

export async function run(flags: string[]): Promise<void> {
  new Command("what-if").parse(flags, { from: "user" });
  const rows = [
    ...(await measure(LOSS, "One service", plain, LOSSES)),
    ...(await measure(LOSS, "A volume for every task", withVolumes, LOSSES)),
    ...(await measure(EACH, "One service", plain, EACH_NODE)),
    ...(await measure(EACH, "Half are services that wait", halfWaiting, EACH_NODE)),
  ];
  printTable("What-if", ["Lost", "Nodes", "Tasks", "Seconds"], rows);
}
