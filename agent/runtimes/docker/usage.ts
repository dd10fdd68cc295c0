import * as z from "zod";
import type { Usage } from "../access.ts";
import type { Engine } from "../engine-api/engine.ts";
import { allow } from "../engine-api/errors.ts";
import { containerPath } from "./inspect.ts";

/** An older Docker answers each request at its next round, a second apart, so few at a time would take minutes. */
const AT_ONCE = 128;

const Stats = z.object({
  read: z.string(),
  cpu_stats: z.object({ cpu_usage: z.object({ total_usage: z.number() }) }),
  memory_stats: z.object({ usage: z.number().optional(), stats: z.record(z.string(), z.number()).nullish() }),
  networks: z.record(z.string(), z.object({ rx_bytes: z.number(), tx_bytes: z.number() })).nullish(),
});

async function measure(engine: Engine, id: string): Promise<Usage | undefined> {
  const query = { stream: "false", "one-shot": "true" };
  const stats = await engine.read(Stats, `${containerPath(id)}/stats`, { query }).catch(allow(404, 409));
  const { usage, stats: details } = stats?.memory_stats ?? {};
  if (!stats || usage === undefined) return undefined;
  // As `docker stats` has it, for each version of cgroups.
  const cache = details?.total_inactive_file ?? details?.inactive_file ?? 0;
  const links = Object.values(stats.networks ?? {});
  const sum = (key: "rx_bytes" | "tx_bytes") => links.reduce((total, link) => total + link[key], 0);
  return {
    at: Date.parse(stats.read),
    cpuMs: stats.cpu_stats.cpu_usage.total_usage / 1e6,
    memoryBytes: Math.max(0, usage - cache),
    network: links.length > 0 ? { receivedBytes: sum("rx_bytes"), sentBytes: sum("tx_bytes") } : undefined,
  };
}

export async function measureContainers(engine: Engine, ids: string[]): Promise<(Usage | undefined)[]> {
  const all: (Usage | undefined)[] = [];
  for (let start = 0; start < ids.length; start += AT_ONCE) {
    all.push(...(await Promise.all(ids.slice(start, start + AT_ONCE).map((id) => measure(engine, id)))));
  }
  return all;
}
