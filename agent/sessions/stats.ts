import { LIMITS } from "../../schemas/primitives/limits.ts";
import type { Sample } from "../../schemas/protocol/session.ts";
import { placeOf } from "../../schemas/spec/modes.ts";
import type { Link } from "../../streams/link.ts";
import { sleep } from "../platform/backoff.ts";
import { messageOf } from "../platform/platform.ts";
import type { Target, Usage } from "../runtimes/access.ts";
import type { SessionContext } from "./sessions.ts";
import { accessTo, runningTasks } from "./target.ts";

/** CPU is a difference between two looks, which are at least this far apart. */
const MIN_INTERVAL_MS = 500;

interface Look {
  /** By the id of a container or process. */
  measured: Map<string, Target & { usage: Usage }>;
  error: string | undefined;
}

async function look({ converger }: SessionContext, service: string | undefined): Promise<Look> {
  const result: Look = { measured: new Map(), error: undefined };
  const tasks = runningTasks(converger).filter(({ launch }) => launch.service === (service ?? launch.service));
  for (const runtime of new Set(tasks.map((task) => task.runtime))) {
    const own = tasks.filter((task) => task.runtime === runtime);
    try {
      const usages = await (await accessTo(runtime)).measure(own.map(({ id }) => id));
      for (const [index, { id, launch }] of own.entries()) {
        const usage = usages[index];
        if (usage) result.measured.set(id, { id, launch, usage });
      }
    } catch (error) {
      result.error = messageOf(error).slice(0, LIMITS.reasonLength);
    }
  }
  return result;
}

/** A task that only the later look has waits for the next. */
function rowsBetween(before: Look, after: Look, hostMemoryBytes: number): Sample["rows"] {
  return [...after.measured.values()].flatMap(({ id, launch: { template, ...task }, usage }) => {
    const earlier = before.measured.get(id)?.usage;
    if (!earlier || !(usage.at > earlier.at)) return [];
    const place = placeOf(task.slot, task.run);
    const cpuShare = Math.max(0, usage.cpuMs - earlier.cpuMs) / (usage.at - earlier.at);
    return {
      task: task.id,
      service: task.service,
      slot: /^\d+$/.test(place) ? Number(place) : place,
      cpuPercent: Math.round(cpuShare * 10_000) / 100,
      memoryBytes: usage.memoryBytes,
      memoryLimitBytes: (template.runtime === "docker" && template.limits?.memoryBytes) || hostMemoryBytes,
      receivedBytes: usage.network?.receivedBytes ?? null,
      sentBytes: usage.network?.sentBytes ?? null,
    };
  });
}

/** Sends one sample unasked, and then one for each that the client asks for. */
export async function serveStats(context: SessionContext, link: Link, service: string | undefined): Promise<void> {
  const { env } = context;
  let rested = sleep(env.clock, MIN_INTERVAL_MS, link.signal);
  for (let before = await look(context, service); ; await link.expect("sample")) {
    await rested;
    rested = sleep(env.clock, MIN_INTERVAL_MS, link.signal);
    const after = await look(context, service);
    const rows = rowsBetween(before, after, env.describeHost().capacity.memoryBytes);
    link.send({ type: "stats", rows, error: after.error });
    before = after;
  }
}
