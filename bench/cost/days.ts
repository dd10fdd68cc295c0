// Counts what a cluster uses, and scales that up to a day.
import { setTimeout as sleep } from "node:timers/promises";
import { BASE, Fleet, type FleetOptions, image, note, TASKS_PER_NODE } from "../scale/fleet.ts";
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
  /** The requests that `muster status` projected. It knows nothing of deploys. */
  forecast?: number;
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
  const specs = [
    { name: "daemon", mode: "global", update: { parallelism: "10%" } },
    { name: "web", stack: "shop", replicas: WEB_REPLICAS },
    { name: BASE, replicas: fleet.size * (TASKS_PER_NODE - 1) - WEB_REPLICAS },
  ] as const;
  try {
    await fleet.start();
    for (const spec of specs) await fleet.client.createService({ ...spec, image: image(1) });
    for (const { name } of specs) await fleet.converged(name);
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
  const { forecast } = await fleet.client.getStatus();
  const counts = await countDuring(fleet, () => sleep(windowMs));
  return { name, counts: scaled(counts, DAY_MS / windowMs), forecast: forecast.requestsPerDay };
}

export function pollingDay(size: number): Promise<Day> {
  const fleet = new Fleet(size, { allowsSockets: false });
  return withCluster(fleet, () => idleDay("Polling, idle", fleet, POLLING_WINDOW_MS));
}

/** The idle day comes first. */
export function doorbellDays(size: number, windowMs: number, options: FleetOptions): Promise<Day[]> {
  const fleet = new Fleet(size, options);
  return withCluster(fleet, async () => {
    const idle = await idleDay("Idle", fleet, windowMs);
    const days = [idle];
    for (const [kind, service] of Object.entries({ replicated: "web", global: "daemon" })) {
      note(`${size} hosts: a ${kind} deploy`);
      const deploy = await countDuring(fleet, () => fleet.muster("service", "update", `--image=${image(2)}`, service));
      days.push({ name: `${DEPLOYS_PER_DAY} ${kind} deploys`, counts: scaled(deploy, DEPLOYS_PER_DAY, idle.counts) });
    }
    return days;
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
