import type { Assignments } from "../../schemas/sync.ts";
import type { Launch } from "../runtimes/runtime.ts";

/** Each assignment with its own template, in which the values that differ by task are filled in. */
export function launchesOf({ tasks, templates }: Assignments): Launch[] {
  return tasks.flatMap((task) => {
    const template = templates[task.specHash];
    if (!template) return [];
    const ports = (template.ports ?? []).flatMap(({ name }, index) =>
      name === undefined ? [] : [[`MUSTER_PORT_${name.replaceAll("-", "_")}`, String(task.hostPorts[index])]],
    );
    return { ...task, template: { ...template, env: { ...Object.fromEntries(ports), ...template.env } } };
  });
}
