// Acts as a proxy would: sends steady requests to the tasks that the API lists as running, from a list
// that it refreshes now and then. Arguments: SERVICE REFRESH_MS. Prints its tally when stdin ends.
import { setTimeout as sleep } from "node:timers/promises";

const [service, refreshMs] = process.argv.slice(2);
const { MUSTER_URL, MUSTER_TOKEN, MUSTER_CLUSTER } = process.env;
const tally = { answers: {}, failures: [], fewestListed: Infinity, mostListed: 0 };
let targets = [];

async function ask(route) {
  const headers = { authorization: `Bearer ${MUSTER_TOKEN}`, connection: "close" };
  return (await fetch(`${MUSTER_URL}/v1/clusters/${MUSTER_CLUSTER}/${route}`, { headers })).json();
}

async function refresh() {
  const tasks = await ask(`tasks?service=${service}&state=running`);
  targets = tasks.map(({ node, ports }) => `http://${addresses.get(node)}:${ports[0].published}/`);
  tally.fewestListed = Math.min(tally.fewestListed, targets.length);
  tally.mostListed = Math.max(tally.mostListed, targets.length);
}

async function request(url) {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(15_000) });
    const answer = (await response.text()).trim();
    if (!response.ok) throw new Error(`${response.status} ${answer}`);
    tally.answers[answer] = (tally.answers[answer] ?? 0) + 1;
  } catch (error) {
    tally.failures.push(`${new Date().toISOString()} ${url}: ${error.cause?.message ?? error.message}`);
  }
}

async function repeat(step, pauseMs) {
  while (!process.stdin.readableEnded) {
    await step();
    await sleep(pauseMs);
  }
}

const addresses = new Map((await ask("nodes")).map(({ name, address }) => [name, address]));
await refresh();
process.stdin.resume();
console.log("started");
await Promise.all([repeat(refresh, Number(refreshMs)), repeat(() => Promise.all(targets.map(request)), 50)]);
console.log(JSON.stringify(tally));
