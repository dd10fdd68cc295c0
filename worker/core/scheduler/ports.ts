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

/** Whether `pickHostPorts` succeeds, which doesn't depend on the task. */
export const hasRoomForDynamicPorts = (usage: Usage, template: Template) =>
  usage.ports.size + (template.ports?.length ?? 0) <= DYNAMIC_PORT_COUNT ||
  pickHostPorts(usage, template, "0") !== undefined;

/**
 * A host port for each of the template's, or undefined if there aren't enough. The search starts at a place that
 * depends on the task, so a port that was just freed, and may still be in some client's list, is seldom used again at once.
 */
export function pickHostPorts(usage: Usage, { ports = [] }: Template, taskId: string): number[] | undefined {
  const taken = new Set(ports.map(({ published, protocol }) => `${published}/${protocol}`));
  let offset = Number.parseInt(taskId.slice(0, 8), 16);
  const nextFree = ({ protocol }: Port) => {
    for (let tries = 0; tries < DYNAMIC_PORT_COUNT; tries++) {
      const number = FIRST_DYNAMIC_PORT + (offset++ % DYNAMIC_PORT_COUNT);
      const key = `${number}/${protocol}`;
      if (taken.has(key) || usage.ports.has(key)) continue;
      taken.add(key);
      return number;
    }
    return undefined;
  };
  const numbers: number[] = [];
  for (const port of ports) {
    const number = port.published ?? nextFree(port);
    if (number === undefined) return undefined;
    numbers.push(number);
  }
  return numbers;
}
