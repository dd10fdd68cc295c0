// Sends GETs at a steady rate, however slow the answers, to each address in turn, over connections that it keeps.
// Arguments: URL PER_SECOND ROOT_FILE ADDRESS… Prints its tally when stdin ends.
import { readFileSync } from "node:fs";
import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";

const TIMEOUT_MS = 10_000;

const [target, perSecond, rootFile, ...addresses] = process.argv.slice(2);
const { protocol, hostname, port, pathname } = new URL(target);
const client = protocol === "https:" ? https : http;
const agent = new client.Agent({ keepAlive: true, ca: rootFile ? readFileSync(rootFile) : undefined });
const tally = { sent: 0, answers: {}, failures: [], slowestMs: 0 };
const open = new Set();

async function get(host) {
  const began = performance.now();
  const options = { host, port, path: pathname, headers: { host: hostname }, servername: hostname, agent };
  try {
    const response = await new Promise((resolve, reject) =>
      client.get({ ...options, signal: AbortSignal.timeout(TIMEOUT_MS) }, resolve).on("error", reject),
    );
    const answer = (await text(response)).trim();
    if (response.statusCode !== 200) throw new Error(`${response.statusCode} ${answer}`);
    tally.answers[answer] = (tally.answers[answer] ?? 0) + 1;
    tally.slowestMs = Math.max(tally.slowestMs, Math.round(performance.now() - began));
  } catch (error) {
    tally.failures.push(`${new Date(performance.timeOrigin + began).toISOString()} ${host}: ${error.message}`);
  }
}

const timer = setInterval(() => {
  const request = get(addresses[tally.sent++ % addresses.length]).then(() => open.delete(request));
  open.add(request);
}, 1_000 / Number(perSecond));
console.log("started");
await text(process.stdin);
clearInterval(timer);
await Promise.all(open);
agent.destroy();
console.log(JSON.stringify(tally));
