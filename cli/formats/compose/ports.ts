import { LIMITS } from "../../../schemas/primitives/limits.ts";
import type { PortSpec } from "../../../schemas/spec/service-spec.ts";
import type { Field } from "../reader/field.ts";
import { noted, readElsewhere } from "../reader/key-handlers.ts";
import { unique } from "./merge.ts";
import { type Context, readKeys } from "./project.ts";

const SHORT = /^(?:(?:\[?([\da-fA-F:.]*)\]?:)?([\d-]*):)?([\d-]+)(?:\/(\w+))?$/;

function range(field: Field, text: string): number[] {
  const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(text) ?? [];
  const [from, to] = [Number(first), Number(last)];
  if (!(1 <= from && from <= to && to <= 65_535)) field.refuse("ports go from 1 to 65535, the lower first in a range");
  if (to - from >= LIMITS.ports) field.refuse(`a service has at most ${LIMITS.ports} ports: use network_mode: host`);
  return Array.from({ length: to - from + 1 }, (_, index) => from + index);
}

function parts(field: Field): (string | undefined)[] {
  if (!field.isMap) {
    const match = field.text().length < 200 ? SHORT.exec(field.text()) : null;
    return match?.slice(1) ?? field.refuse("must be [[ADDRESS:]HOST:]PORT[/udp], such as 8080:80");
  }
  readKeys(field, {
    target: readElsewhere,
    published: readElsewhere,
    host_ip: readElsewhere,
    protocol: readElsewhere,
    mode: (mode) => mode.oneOf("host", "ingress"),
    name: noted("it only describes the port"),
    app_protocol: noted("it only describes the port"),
  });
  return [field.get("host_ip"), field.get("published"), field.need("target"), field.get("protocol")].map((part) =>
    part?.text(),
  );
}

function readPort(field: Field): PortSpec[] {
  const [hostIp, published, target = "", given = "tcp"] = parts(field);
  const protocol = field.with(given.toLowerCase()).oneOf("tcp", "udp");
  const targets = range(field, target);
  const hostPorts = published && published !== "0" ? range(field, published) : undefined;
  if (hostPorts && hostPorts.length !== targets.length) {
    if (targets.length > 1) field.refuse("the two ranges must be of one length");
    field.note(`is published on ${hostPorts[0]}, the first of its range: leave the host port out to have one picked`);
  }
  return targets.map((target, index) => ({
    target,
    published: hostPorts?.[index],
    protocol,
    hostIp: hostIp || undefined,
  }));
}

export function readPorts({ draft, services }: Context, list: Field): void {
  if (draft.spec.network === "host") {
    list.note("has no effect on the host's network, where the program's own ports are the node's");
    return;
  }
  const isForSwarm = [...services.values()].some((service) => service.get("deploy"));
  const ports: { field: Field; port: PortSpec }[] = [];
  list.each((field) => {
    if (ports.length > LIMITS.ports) return;
    for (const port of readPort(field)) ports.push({ field, port });
    const mode = field.get("mode")?.data ?? (isForSwarm ? "ingress" : "host");
    if (mode === "ingress") field.note("is published only on the nodes that run the task: there is no routing mesh");
  });
  for (const { field, port } of unique(ports, ({ port }) => JSON.stringify(port))) draft.put(field, { ports: [port] });
}
