import type { Host } from "./host.ts";

export interface Happening {
  host: Host;
  /** Such as `pull`, `start`, `kill` or `die`. */
  action: string;
  /** The container's, or the one that was pulled. */
  image: string;
  service: string | undefined;
}

interface EngineEvent {
  Action: string;
  Actor: { ID: string; Attributes: Record<string, string> };
  timeNano: number;
}

/** What the engines say happened since a time, oldest first. The hosts share a clock. */
export async function historySince(since: Date, hosts: Host[]): Promise<Happening[]> {
  const span = [`--since=${since.toISOString()}`, `--until=${new Date().toISOString()}`];
  const filters = ["pull", "start", "kill", "die"].map((action) => `--filter=event=${action}`);
  const lists = hosts.map(async (host) => {
    const lines = (await host.docker("events", ...span, ...filters, "--format={{json .}}")).split("\n");
    return lines.filter(Boolean).map((line) => ({ host, ...(JSON.parse(line) as EngineEvent) }));
  });
  return (await Promise.all(lists))
    .flat()
    .sort((a, b) => a.timeNano - b.timeNano)
    .map(({ host, Action, Actor: { ID, Attributes } }) => ({
      host,
      action: Action,
      image: Attributes.image ?? ID,
      service: Attributes["muster.service"],
    }));
}
