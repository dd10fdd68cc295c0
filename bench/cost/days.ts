// Counts what a cluster uses, and scales that up to a day.

import { setTimeout as sleep } from "node:timers/promises";
import { follow } from "../../dashboard/live/follow.ts";
import { DEFAULT_SETTINGS } from "../../schemas/api/cluster.ts";
import type { ServiceSpecInput } from "../../schemas/spec/service-spec.ts";
import { timingsOf } from "../../worker/core/state/timings.ts";
import { BASE, Fleet, type FleetOptions, image, note, TASKS_PER_NODE, until } from "../scale/fleet.ts";
import { sum } from "../scale/tables.ts";
import type { Counts } from "./prices.ts";

const DAY_MS = 86_400_000;
const DEPLOYS_PER_DAY = 20;
const WEB_REPLICAS = 10;

/** Polling repeats itself every heartbeat. */
const POLLING_WINDOW_MS = 30_000;

export interface Day {
  name: string;
  counts: Counts;
}

async function countDuring(fleet: Fleet, work: () => Promise<unknown>): Promise<Counts> {
  const messagesBefore = fleet.traffic.socketMessages;
  const { calls, workerRequests, awakeMs, cpuMs } = await fleet.server.during(work);
  return {
    workerRequests,
    objectRequests: calls.filter(({ kind }) => kind !== "timer").length,
    socketMessages: fleet.traffic.socketMessages - messagesBefore,
    rowsRead: sum(calls, ({ rowsRead }) => rowsRead),
    rowsWritten: sum(calls, ({ rowsWritten }) => rowsWritten),
    awakeSeconds: awakeMs / 1_000,
    cpuMs,
  };
}

function scaled(counts: Counts, factor: number, plus?: Counts): Counts {
  const result = { ...counts };
  for (const key of Object.keys(counts) as (keyof Counts)[]) result[key] = counts[key] * factor + (plus?.[key] ?? 0);
  return result;
}

/** Ten tasks a node: a global service, a small replicated one, and a large one for the rest. */
async function withCluster<T>(fleet: Fleet, work: () => Promise<T>): Promise<T> {
  try {
    await fleet.start();
    const { enabled } = await fleet.client.ingress.get();
    const domains = enabled ? [{ host: "shop.example" }] : undefined;
    const specs: ServiceSpecInput[] = [
      { name: "daemon", mode: "global", update: { parallelism: "10%" } },
      { name: "web", stack: "shop", replicas: WEB_REPLICAS, domains },
      { name: BASE, replicas: fleet.size * (TASKS_PER_NODE - 1) - WEB_REPLICAS },
    ];
    for (const spec of specs) await fleet.client.createService({ ...spec, image: image(1) });
    for (const { name } of specs) await fleet.converged(name);
    await until("the certificate", async () =>
      (await fleet.client.ingress.get()).domains.every((one) => one.certificate),
    );
    await fleet.settled();
    // Until then the object stays awake, to give every node its grace after its start.
    await sleep(fleet.downAfterMs);
    const result = await work();
    const downs = await fleet.falseDowns();
    if (downs > 0) note(`${downs} of ${fleet.size} nodes went down, so the counts include their return`);
    return result;
  } finally {
    await fleet.dispose();
  }
}

async function idleDay(name: string, fleet: Fleet, windowMs: number): Promise<Day> {
  note(`${fleet.size} hosts: ${name}`);
  const counts = await countDuring(fleet, () => sleep(windowMs));
  return { name, counts: scaled(counts, DAY_MS / windowMs) };
}

export function pollingDay(size: number): Promise<Day> {
  const fleet = new Fleet(size, { allowsSockets: false });
  return withCluster(fleet, () => idleDay("Polling, idle", fleet, POLLING_WINDOW_MS));
}

/** They are too far apart to fall in a window, so every agent is made to sync once. */
async function idleSyncsOfADay(fleet: Fleet): Promise<Counts> {
  const round = await countDuring(fleet, async () => {
    for (const { transport } of fleet.agents) await sleep(5).then(() => transport.ring());
    await fleet.quiet(500);
  });
  return scaled(round, DAY_MS / timingsOf(DEFAULT_SETTINGS, fleet.size).idleSyncMs);
}

/** The dashboard's own loop, with the reads of its overview. */
async function withDashboard<T>({ client, server }: Fleet, work: () => Promise<T>): Promise<T> {
  const closed = new AbortController();
  const plane = {
    changes: client.changes.bind(client),
    ping: () => fetch(`${server.url}/clock`).then((answer) => answer.json()),
  };
  const read = () => client.getStatus().then(() => Promise.all([client.getGrid(), client.listEvents({ limit: 8 })]));
  await new Promise((loaded) => void follow(plane, { read }, loaded, closed.signal));
  return work().finally(() => closed.abort());
}

/** The idle day comes first. */
export function doorbellDays(size: number, windowMs: number, options: FleetOptions): Promise<Day[]> {
  const fleet = new Fleet(size, options);
  let version = 1;
  const withDeploys = async (name: string, service: string, { counts }: Day): Promise<Day> => {
    note(`${size} hosts: a deploy of ${service}`);
    const deploy = () => fleet.muster("service", "update", `--image=${image(++version)}`, service);
    const began = performance.now();
    const during = await countDuring(fleet, deploy);
    // The deploys' own time has its pings and alarms already.
    const rest = scaled(counts, 1 - (DEPLOYS_PER_DAY * (performance.now() - began)) / DAY_MS);
    return { name: `${DEPLOYS_PER_DAY} ${name}`, counts: scaled(during, DEPLOYS_PER_DAY, rest) };
  };
  return withCluster(fleet, async () => {
    const syncs = await idleSyncsOfADay(fleet);
    const quietDay = async (name: string) => ({
      name,
      counts: scaled(syncs, 1, (await idleDay(name, fleet, windowMs)).counts),
    });
    const idle = await quietDay("Idle");
    return [
      idle,
      await withDeploys("replicated deploys", "web", idle),
      await withDeploys("global deploys", "daemon", idle),
      await withDashboard(fleet, async () =>
        withDeploys("global deploys and a dashboard", "daemon", await quietDay("A dashboard")),
      ),
    ];
  });
}

/** What an object does once its nodes are gone, and its services have nowhere to run. */
export function emptyCounts(size: number, windowMs: number): Promise<Counts> {
  const fleet = new Fleet(size);
  return withCluster(fleet, async () => {
    for (const { name } of fleet.agents) await fleet.client.removeNode(name, { force: true });
    return countDuring(fleet, () => sleep(windowMs));
  });
}
