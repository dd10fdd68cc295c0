import type { Target } from "../access.ts";
import type { Engine } from "../engine-api/engine.ts";
import { LOOPBACK } from "../network-probe.ts";
import { portsOf } from "../ports.ts";
import { inspect } from "./inspect.ts";

/** Where the engine's own host reaches a task's TCP port, if it can. */
export async function findPort(engine: Engine, { id, launch }: Target, port: number) {
  if (launch.template.network === "host") return { host: LOOPBACK, port };
  const container = await inspect(engine, id);
  if (container?.State.Status !== "running") throw new Error("its container isn't running");
  const networks = Object.values(container.NetworkSettings?.Networks ?? {});
  const host = networks.find((network) => network?.IPAddress)?.IPAddress;
  if (host) return { host, port };
  // A rootless engine's containers can be reached only through their published ports.
  const published = portsOf(launch).find(({ target, protocol }) => target === port && protocol === "tcp");
  return published && { host: published.hostIp ?? LOOPBACK, port: published.hostPort };
}
