// What a hosted cluster would cost: a projection from what is counted in workerd here.
import { Command } from "@commander-js/extra-typings";
import { toMs } from "../../schemas/primitives/milliseconds.ts";
import { sizes } from "../scale/flags.ts";
import { count, printTable, verdict } from "../scale/tables.ts";
import { type Day, doorbellDays, emptyCounts, pollingDay } from "./days.ts";
import { billedRequests, type Counts, dollarsPerMonth, gbSeconds, tightestQuota } from "./prices.ts";

const TARGET_DOLLARS = 13;
const TARGET_SHARE = 0.9;

/** An alarm comes every two thirds of `downAfter` at most, and every `downAfter` at least. */
const ALARM_PACE_SPREAD = 1.5;

interface Cluster {
  size: number;
  doorbell: Day[];
  polling: Day;
}

const parse = (args: string[]) =>
  new Command("bench cost")
    .option("--nodes <sizes>", "the smallest is held to the free plan, the largest to a price", sizes, [50, 1_000])
    .option("--idle <duration>", "the idle window, of under five minutes", toMs, toMs("110s"))
    .option("--network", "with the network between nodes on, except when polling")
    .option("--ingress", "with three proxies and a domain, except when polling")
    .parse(args, { from: "user" })
    .opts();

export async function run(args: string[]): Promise<void> {
  const { nodes, idle, network, ingress } = parse(args);
  // Polling goes first, since it keeps this process busy enough to make other agents late.
  const polled = await Promise.all(nodes.map(async (size) => ({ size, polling: await pollingDay(size) })));
  const measuring = polled.map(async (one) => ({
    ...one,
    doorbell: await doorbellDays(one.size, idle, { network, ingress }),
  }));
  const [empty, clusters] = await Promise.all([emptyCounts(Math.min(...nodes), idle), Promise.all(measuring)]);
  const [small, large] = [clusters[0], clusters.at(-1)] as [Cluster, Cluster];
  printTable("Cost, projected from local counts", ["Measure", "Target", "Result", ""], targets(small, large, empty));
  for (const cluster of clusters) printDays(cluster);
}

function quotaOf(counts: Counts): string {
  const [name, share] = tightestQuota(counts);
  return `${count(share * 100, 1)}% of ${name}`;
}

function targets(small: Cluster, large: Cluster, empty: Counts): string[][] {
  const [few = 0, many = 0] = [small, large].map(({ doorbell: [idle] }) => idle?.counts.rowsWritten);
  return [
    ...small.doorbell.map(({ name, counts }) => [
      `${count(small.size)} hosts, ${name.toLowerCase()}`,
      `at most ${TARGET_SHARE * 100}% of the free plan`,
      quotaOf(counts),
      verdict(tightestQuota(counts)[1] <= TARGET_SHARE),
    ]),
    ...large.doorbell.map(({ name, counts }) => [
      `${count(large.size)} hosts, ${name.toLowerCase()}`,
      `at most $${TARGET_DOLLARS} a month`,
      `$${count(dollarsPerMonth(counts), 2)}`,
      verdict(dollarsPerMonth(counts) <= TARGET_DOLLARS),
    ]),
    [
      "An idle cluster's writes",
      "don't grow with its nodes",
      `${count(few)} rows a day with ${count(small.size)} hosts, ${count(many)} with ${count(large.size)}`,
      verdict(many <= few * ALARM_PACE_SPREAD),
    ],
    [
      "A cluster with no live node and no deadline",
      "sets no alarm",
      `${empty.rowsWritten} alarms set or rows written`,
      verdict(empty.rowsWritten === 0),
    ],
  ];
}

function printDays({ size, doorbell, polling }: Cluster): void {
  const days = [...doorbell, polling];
  const rows: Record<string, (day: Day) => string> = {
    "Worker requests": ({ counts }) => count(counts.workerRequests),
    "Object requests and alarms": ({ counts }) => count(counts.objectRequests),
    "Socket messages": ({ counts }) => count(counts.socketMessages),
    "Object requests, as billed": ({ counts }) => count(billedRequests(counts)),
    "Rows read": ({ counts }) => count(counts.rowsRead),
    "Rows written": ({ counts }) => count(counts.rowsWritten),
    "Seconds unable to hibernate": ({ counts }) => count(counts.awakeSeconds),
    "Duration, in GB-s": ({ counts }) => count(gbSeconds(counts)),
    "Free plan: its tightest quota": ({ counts }) => quotaOf(counts),
    "Paid plan: a month": ({ counts }) => `$${count(dollarsPerMonth(counts), 2)}`,
  };
  printTable(
    `A day of ${count(size)} hosts`,
    ["", ...days.map(({ name }) => name)],
    Object.entries(rows).map(([title, cell]) => [title, ...days.map(cell)]),
  );
}
