import { LIMITS } from "../../schemas/primitives/limits.ts";
import type { ServiceSpecInput } from "../../schemas/spec/service-spec.ts";
import { expected, oneOf, type Reader } from "../flags/readers.ts";
import { readFields } from "./fields.ts";

type Port = NonNullable<ServiceSpecInput["ports"]>[number];
type PortText = Partial<Record<keyof Port, string>>;

const SHORT =
  /^(?:(?:\[(?<ipv6>[^\]]+)\]:|(?<ipv4>[\d.]+):)?(?<published>[\d-]*):)?(?<target>[\d-]+)(?:\/(?<protocol>\w+))?$/;

/** `[IP:][HOST:]PORT[/PROTOCOL]` or the long syntax. A range gives one port for each number in it. */
export const readPorts: Reader<Port[]> = (text) => {
  const { name, hostIp, ...given } = text.includes("=") ? longSyntax(text) : shortSyntax(text);
  const protocol = oneOf("tcp", "udp")(given.protocol?.toLowerCase() ?? "tcp");
  const targets = given.target === undefined ? undefined : range(given.target);
  const hostPorts = !given.published || given.published === "0" ? undefined : range(given.published);
  if (targets && hostPorts && targets.length !== hostPorts.length) expected("two ranges of the same length");
  if (!targets && !hostPorts && name === undefined) expected("a target, a published port or a name");

  return Array.from({ length: (targets ?? hostPorts)?.length ?? 1 }, (_, index) => ({
    name,
    target: targets?.[index],
    published: hostPorts?.[index],
    protocol,
    hostIp,
  }));
};

function shortSyntax(text: string): PortText {
  const { ipv4, ipv6, ...rest } = SHORT.exec(text)?.groups ?? expected("a port, such as 80, 8080:80 or 53:53/udp");
  return { ...rest, hostIp: ipv4 ?? ipv6 };
}

function longSyntax(text: string): PortText {
  const spellings = { target: [], published: [], protocol: [], name: [], mode: [], "host-ip": ["host_ip"] };
  const { mode = "host", "host-ip": hostIp, ...rest } = readFields(text, spellings);
  if (mode !== "host") expected("mode=host: a port is published on the nodes that run the task, with no routing mesh");
  return { ...rest, hostIp };
}

function range(text: string): number[] {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(text) ?? [];
  const [from, to] = [Number(first), Number(last)];
  if (!(1 <= from && from <= to && to <= 65_535)) expected("ports from 1 to 65535, the lower first in a range");
  if (to - from >= LIMITS.ports) expected(`at most ${LIMITS.ports} ports`);
  return Array.from({ length: to - from + 1 }, (_, index) => from + index);
}

/** Whether two ports can't both stay: they share a name, or a place on the host, or are the same request for one. */
export function samePort(a: Port, b: Port): boolean {
  if (a.name !== undefined && a.name === b.name) return true;
  if (a.protocol !== b.protocol || a.hostIp !== b.hostIp || a.published !== b.published) return false;
  return a.published !== undefined || (a.target !== undefined && a.target === b.target);
}

/** Matches the ports that agree with everything that the text states. */
export const portMatcher: Reader<(port: Port) => boolean> = (text) => {
  const patterns = readPorts(text);
  return (port) =>
    patterns.some(({ protocol, ...stated }) => {
      const fields = Object.entries(stated).filter(([, value]) => value !== undefined);
      const agrees = fields.every(([field, value]) => port[field as keyof Port] === value);
      return agrees && (stated.name !== undefined || port.protocol === protocol);
    });
};
