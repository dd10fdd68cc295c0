import { setTimeout as sleep } from "node:timers/promises";
import { fetchAfresh } from "../../test/support/fetch-afresh.ts";
import { type Fleet, note } from "../scale/fleet.ts";

const FIRST_WAVE_MS = 10_000;
const READS = ["nodes", "services", "status", "grid", "metrics", "discovery/traefik", "discovery/prometheus"];

/** Reads, exports, updates, reloads and empties the cluster. If its heap is too large, workerd ends and this throws. */
export async function exercise(fleet: Fleet) {
  const { client, server } = fleet;
  const peakMb = (from = 0) =>
    Math.max(...server.collections.slice(from).flatMap(({ isFull, afterMb }) => (isFull ? afterMb : [])));
  async function step<T>(name: string, work: () => Promise<T>): Promise<T> {
    const seen = server.collections.length;
    const result = await work();
    await server.heapMb();
    note(`  ${name}: at most ${peakMb(seen)} MB`);
    return result;
  }

  const restMb = await server.heapMb();
  note(`  fill: at most ${peakMb()} MB`);
  const services = (await client.listServices()).filter(({ desired }) => desired > 0);
  const tasks = await step("read", async () => {
    const headers = { authorization: `Bearer ${server.secrets.MUSTER_ADMIN_TOKEN}` };
    for (const route of READS) {
      const response = await fetchAfresh(`${server.url}/v1/clusters/default/${route}`, { headers });
      const text = await response.text();
      if (!response.ok) throw new Error(`GET ${route} failed: ${text}`);
    }
    return (await client.listTasks()).length;
  });
  await step("export", async () => {
    for await (const _ of client.exportCluster());
  });
  await step("update", async () => {
    for (const { name } of services) await client.restartService(name);
    // The first wave of handovers is as large as any, and the whole update would take many minutes.
    if (fleet.size > 0) await sleep(FIRST_WAVE_MS);
    for (const agent of fleet.agents) agent.stop();
  });
  await step("reload", () => server.restart().then(() => client.getStatus()));
  await step("remove", async () => {
    for (const { name } of services) await client.removeService(name);
  });
  return { tasks, restMb, peakMb: peakMb() };
}
