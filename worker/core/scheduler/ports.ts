import type { Template } from "../../../schemas/protocol/template.ts";
import type { PortHolder, Usage } from "../state/usage.ts";

/** Below the range that Linux uses for outgoing connections, so those never collide with it. */
const FIRST_DYNAMIC_PORT = 20_000;
const DYNAMIC_PORT_COUNT = 12_000;

type Port = NonNullable<Template["ports"]>[number];

const isWildcard = (ip: string | undefined) => ip === undefined || ip === "0.0.0.0" || ip === "::";

export function holderOf(usage: Usage, number: number, { protocol, hostIp }: Port): PortHolder | undefined {
  return usage.ports
    .get(`${number}/${protocol}`)
    ?.find((holder) => holder.hostIp === hostIp || isWildcard(holder.hostIp) || isWildcard(hostIp));
}

export const hasRoomForDynamicPorts = (usage: Usage, { ports = [] }: Template) =>
  usage.ports.size + ports.length <= DYNAMIC_PORT_COUNT;

/**
 * A host port for each of the template's. The search starts at a place that depends on the task, so
 * a port that was just freed, and may still be in some client's list, is seldom used again at once.
 */
export function pickHostPorts(usage: Usage, { ports = [] }: Template, taskId: string): number[] {
  const taken = new Set(ports.map((port) => port.published));
  let offset = Number.parseInt(taskId.slice(0, 8), 16);
  return ports.map((port) => {
    if (port.published !== undefined) return port.published;
    for (let tries = 0; tries < DYNAMIC_PORT_COUNT; tries++) {
      const number = FIRST_DYNAMIC_PORT + (offset++ % DYNAMIC_PORT_COUNT);
      if (!taken.has(number) && !holderOf(usage, number, port)) return number;
    }
    throw new Error("no dynamic port is free, though the node passed the filter");
  });
}
