import type { Assignments } from "../../schemas/protocol/sync.ts";
import type { Template } from "../../schemas/protocol/template.ts";
import { placeOf } from "../../schemas/spec/modes.ts";
import { expand, type Placeholder } from "../../schemas/spec/placeholders.ts";
import type { Launch } from "../runtimes/runtime.ts";

export interface NodeFacts {
  id: string;
  name: string;
  address: string | undefined;
  platform: { os: string; arch: string };
  labels: Record<string, string>;
}

/** Each assignment with its template, as it was sent. */
export function launchesOf({ tasks, templates }: Assignments): Launch[] {
  return tasks.flatMap((task) => {
    const template = templates[task.specHash];
    return template ? { ...task, template } : [];
  });
}

const namedPorts = ({ template, hostPorts }: Launch) =>
  (template.ports ?? []).flatMap(({ name }, index) => (name ? { name, port: String(hostPorts[index]) } : []));

/** What each placeholder stands for in one task. A label that the node lacks is empty. */
export function placeholdersOf(launch: Launch, node: NodeFacts): (name: Placeholder) => string {
  const place = placeOf(launch.slot, launch.run);
  const values: Record<Placeholder, string> = {
    "Node.ID": node.id,
    "Node.Hostname": node.name,
    "Node.Address": node.address ?? "",
    "Node.Platform.OS": node.platform.os,
    "Node.Platform.Architecture": node.platform.arch,
    "Service.Name": launch.service,
    "Task.ID": launch.id,
    "Task.Name": `${launch.service}.${place}.${launch.id}`,
    "Task.Slot": place,
  };
  for (const [key, value] of Object.entries(node.labels)) values[`Node.Labels.${key}`] = value;
  for (const { name, port } of namedPorts(launch)) values[`Port.${name}`] = port;
  return (name) => values[name] ?? "";
}

/** The task's own template, in which the values that differ by task are filled in. */
export function fillIn(launch: Launch, valueFor: (name: Placeholder) => string): Template {
  const { env = {}, hostname, command, entrypoint, mounts } = launch.template;
  const fill = (text: string) => expand(text, valueFor);
  return {
    ...launch.template,
    env: Object.fromEntries([
      ...namedPorts(launch).map(({ name, port }) => [`MUSTER_PORT_${name.replaceAll("-", "_")}`, port]),
      ...Object.entries(env).map(([name, value]) => [name, fill(value)]),
    ]),
    hostname: hostname && fill(hostname),
    command: command?.map(fill),
    entrypoint: entrypoint?.map(fill),
    mounts: mounts?.map((mount) => (mount.source ? { ...mount, source: fill(mount.source) } : mount)),
  };
}
