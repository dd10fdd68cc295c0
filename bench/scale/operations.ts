// What single operations cost a cluster's object.
import { setTimeout as sleep } from "node:timers/promises";
import type { MusterClient } from "../../client/index.ts";
import { median } from "../statistics.ts";
import { BASE, type Fleet, image, TASKS_PER_NODE, until } from "./fleet.ts";
import type { Call } from "./meter.ts";
import { sum } from "./tables.ts";

export type Work = Pick<Call, "ms" | "rowsRead" | "rowsWritten">;

/** The clock in workerd counts whole milliseconds, so a quick read takes the mean of many. */
const READ_ROUNDS = { least: 3, most: 300, withinMs: 3_000 };
const REPORTS = 200;
const DEATHS = 9;
const DEATHS_APART_MS = 2_000;

/** With the default of ten seconds, alarms come too often for an object ever to hibernate. */
const RESTFUL_DOWN_AFTER = "30s";

/** By what a user would call them: the object's name for each, and the request. */
export const READS: Record<string, [string, (client: MusterClient) => Promise<unknown>]> = {
  status: ["getStatus", (client) => client.getStatus()],
  "one service": ["getService", (client) => client.getService(BASE)],
  explain: ["explainService", (client) => client.explainService(BASE)],
  grid: ["getGrid", (client) => client.getGrid()],
  "all nodes": ["listNodes", (client) => client.listNodes()],
  "one node's tasks": ["listTasks", (client) => client.nodeTasks("node-1")],
  "a page of 100 tasks": ["listTasks", (client) => client.pageOfTasks({ limit: 100 })],
  "all tasks": ["listTasks", (client) => client.listTasks()],
};

function summarise(calls: Work[], average: (values: number[]) => number = median): Work {
  if (calls.length === 0) throw new Error("the meter saw none of the calls that were to be measured");
  const of = (field: keyof Work) => average(calls.map((call) => call[field]));
  return { ms: of("ms"), rowsRead: of("rowsRead"), rowsWritten: of("rowsWritten") };
}

const mean = (values: number[]) => sum(values, Number) / values.length;

/** Timed at the client, whose answer waits until all is on disk. */
export async function place(fleet: Fleet): Promise<Work> {
  const spec = { name: BASE, image: image(1), replicas: fleet.size * TASKS_PER_NODE };
  const since = await fleet.server.mark();
  const began = performance.now();
  await fleet.client.createService(spec);
  const ms = performance.now() - began;
  const { calls } = await since();
  await fleet.converged(BASE);
  return { ...summarise(calls.filter(({ kind }) => kind === "createService")), ms };
}

export async function read(fleet: Fleet, [kind, request]: (typeof READS)[string]): Promise<Work> {
  let rounds = 0;
  const { calls } = await fleet.server.during(async () => {
    const endsAt = performance.now() + READ_ROUNDS.withinMs;
    for (; rounds < (performance.now() < endsAt ? READ_ROUNDS.most : READ_ROUNDS.least); rounds++)
      await request(fleet.client);
  });
  // A long list is fetched in several calls.
  return summarise(
    calls.filter((call) => call.kind === kind),
    (values) => sum(values, Number) / rounds,
  );
}

export async function report(fleet: Fleet): Promise<Work & { cpuMs: number }> {
  const { living } = fleet;
  const { calls, cpuMs } = await fleet.server.during(async () => {
    for (let index = 0; index < REPORTS; index++) {
      const sentAt = performance.now();
      living[index % living.length]?.converger.restartTask();
      await until("a report's answer", () => fleet.traffic.since(sentAt).some(({ status }) => status === 200), 5);
    }
  });
  const reports = calls.filter(({ kind }) => kind === "report");
  return { ...summarise(reports, mean), cpuMs: cpuMs / reports.length };
}

/** The input that marks a node down also replaces its replicas. */
export async function death(fleet: Fleet): Promise<Work> {
  const since = await fleet.server.mark();
  for (let index = 1; index <= DEATHS; index++) {
    const agent = fleet.agents[Math.floor((index * (fleet.size - 1)) / DEATHS)];
    if (agent) fleet.kill(agent);
    await sleep(DEATHS_APART_MS);
  }
  const fatal = async () => (await since()).calls.filter(({ downs }) => downs.some((name) => fleet.killed.has(name)));
  await until("dead nodes to go down", async () => sum(await fatal(), ({ downs }) => downs.length) >= DEATHS);
  await fleet.converged(BASE);
  return summarise(await fatal());
}

/** Leaves the object alone until it has hibernated and an alarm has woken it. */
export async function wake(fleet: Fleet): Promise<Work> {
  const { client, server } = fleet;
  await fleet.settled();
  const { downAfter } = (await client.getCluster()).settings;
  await client.updateCluster({ downAfter: RESTFUL_DOWN_AFTER });
  const since = await server.mark();
  // The first alarm that wakes it may have to load it, and note that it is at rest. An idle one follows that.
  const idleAlarms = async () => (await since()).calls.filter(({ kind, cold }) => kind === "alarm" && cold).slice(1);
  await until("an idle alarm after hibernation", async () => (await idleAlarms()).length > 0);
  const alarm = summarise(await idleAlarms());
  await client.updateCluster({ downAfter });
  return alarm;
}
