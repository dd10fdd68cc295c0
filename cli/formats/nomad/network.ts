// Ports, in both syntaxes: on the group with `ports` and `to`, or inside `resources` with `port_map`.

import type { Field } from "../reader/field.ts";
import { all, noted, readElsewhere, unlessDefault } from "../reader/key-handlers.ts";
import { suggestion } from "../reader/nearest.ts";
import { variableName } from "./runtime.ts";
import { block, blocks, eachBlock, entriesOf, labelOf, section, type TaskContext } from "./task-context.ts";

/** Where Nomad would use the host's random port inside the container too, the task listens from here up. */
const FIRST_STAND_IN_PORT = 20_000;

function readMode({ draft, config }: TaskContext): void {
  const mode = config?.get("network_mode");
  if (!mode || ["", "bridge", "default"].includes(mode.text())) return;
  if (mode.text() === "host") draft.put(mode, { network: "host" });
  else if (/^(?:none|slirp4netns)$|:/.test(mode.text()))
    mode.refuse("isn't supported: use host, bridge or a network's name");
  else {
    mode.note("is a network of that name, which Muster makes: tasks on it reach each other by name");
    draft.put(mode, { networks: [{ name: mode.text() }] });
  }
}

export function readNetwork(context: TaskContext): void {
  const { draft, group, task, config, ports } = context;
  task.attempt(() => readMode(context));
  const onHost = context.isProcess || draft.spec.network === "host";
  const mapped = new Map(entriesOf(config, "port_map"));
  const listed = new Map((config?.get("ports")?.oneOrMore() ?? []).map((field) => [field.text(), field]));

  function readPort(port: Field, isPublished: boolean): void {
    port.read({
      ...all("static to", readElsewhere),
      host_network: unlessDefault(
        (field) => field.note("has no effect: the port is open on all of the node's addresses"),
        "default",
      ),
      ignore_collision: unlessDefault(noted("one task at a time holds a node's port")),
    });
    const label = labelOf(port);
    if (ports.has(label)) port.refuse("is given twice: rename one");
    const name = variableName(label).replace(/^_/, "p_");
    const published = port.get("static")?.integer() || undefined;
    const mapping = mapped.get(label) ?? port.get("to");
    const to = mapping && mapping.integer() > 0 ? mapping.integer() : undefined;
    const outside = published ? `${published}` : `{{.Port.${name}}}`;
    if (onHost) {
      if (to && to !== published) mapping?.note("has no effect on the host's network, which can't map ports");
      ports.set(label, { inside: outside, outside, probe: published ?? name });
      // A program that is given a random port can learn it in no other way.
      const env = published ? undefined : { [`NOMAD_PORT_${variableName(label)}`]: outside };
      draft.put(port, { ports: [{ name, target: published, published }], env });
      return;
    }
    const target = to ?? published ?? FIRST_STAND_IN_PORT + ports.size;
    const isUsed = isPublished || listed.has(label) || mapped.has(label);
    ports.set(label, {
      inside: `${target}`,
      outside: isUsed ? outside : `${published ?? target}`,
      probe: isUsed ? target : undefined,
    });
    if (!isUsed) {
      port.note("isn't published, since the task's config doesn't list it under ports");
      return;
    }
    if (!to && !published) {
      port.note(`the task listens on ${target}, which NOMAD_PORT_${label} holds, and Muster picks the node's port`);
      draft.put(port, { env: { [`NOMAD_PORT_${variableName(label)}`]: `${target}` } });
    }
    // Nomad publishes every port for both protocols.
    draft.put(port, {
      ports: [{ name, target, published }, ...(published ? [{ target, published, protocol: "udp" as const }] : [])],
    });
    if (!published) port.note("is published for TCP only: for UDP too, make it static");
  }

  const read = (network: Field, isOlderSyntax: boolean) =>
    network.read({
      mode: (field) => {
        if (!["host", "bridge"].includes(field.text()))
          field.refuse(`${field.text()} isn't supported: Muster runs no CNI plugins, so use bridge or host`);
      },
      mbits: noted("bandwidth isn't reserved"),
      port: eachBlock((port) => readPort(port, isOlderSyntax || network.get("mode")?.data === "bridge")),
      hostname: draft.take((field) => ({ hostname: field.text() })),
      dns: section({
        servers: draft.take((field) => ({ dns: field.texts() })),
        searches: draft.take((field) => ({ dnsSearch: field.texts() })),
        options: draft.take((field) => ({ dnsOptions: field.texts() })),
      }),
      cni: noted("Muster runs no CNI plugins"),
    });
  for (const network of blocks(group, "network")) network.attempt(() => read(network, false));
  for (const network of blocks(block(task, "resources"), "network")) network.attempt(() => read(network, true));

  for (const [label, field] of [...listed, ...mapped].filter(([label]) => !ports.has(label))) {
    field.object(`no port is named ${label}: ${suggestion(label, ports.keys(), "add it to the network block")}`);
  }
}
