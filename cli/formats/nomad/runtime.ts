// `${NOMAD_PORT_http}`, `${attr.…}`, `${node.…}` and `${meta.…}`, as Muster's placeholders or as plain text.
import { escapePlaceholders } from "../../../schemas/spec/placeholders.ts";
import type { Field } from "../reader/field.ts";
import { suggestion } from "../reader/nearest.ts";
import { block, DEFAULT_RESOURCES, entriesOf, labelOf, type TaskContext } from "./task-context.ts";

const ADDRESS = "{{.Node.Address}}";

const ON_THE_NODE: Record<string, string> = {
  "node.unique.id": "{{.Node.ID}}",
  "node.unique.name": "{{.Node.Hostname}}",
  "node.class": "{{.Node.Labels.node_class}}",
  "node.pool": "{{.Node.Labels.node_pool}}",
  "attr.unique.hostname": "{{.Node.Hostname}}",
  "attr.unique.network.ip-address": ADDRESS,
  "attr.kernel.name": "{{.Node.Platform.OS}}",
  "attr.cpu.arch": "{{.Node.Platform.Architecture}}",
  NOMAD_ALLOC_ID: "{{.Task.ID}}",
  NOMAD_SHORT_ALLOC_ID: "{{.Task.ID}}",
  NOMAD_ALLOC_NAME: "{{.Task.Name}}",
  NOMAD_ALLOC_INDEX: "{{.Task.Slot}}",
};

export const variableName = (label: string) => label.replace(/\W/g, "_");

function nomadVariables({ job, group, task, ports, isProcess }: TaskContext): Map<string, string> {
  const resources = block(task, "resources");
  const [only, ...others] = job.get("datacenters")?.oneOrMore() ?? [];
  const datacenter = only && others.length === 0 && only.data !== "*" ? only.text() : "{{.Node.Labels.datacenter}}";
  const region = job.get("region")?.text() ?? "global";
  const variables = new Map(
    Object.entries({
      ...ON_THE_NODE,
      ...(!isProcess && { NOMAD_TASK_DIR: "/local", NOMAD_SECRETS_DIR: "/secrets", NOMAD_ALLOC_DIR: "/alloc" }),
      "node.datacenter": datacenter,
      "node.region": region,
      NOMAD_DC: datacenter,
      NOMAD_REGION: region,
      NOMAD_NAMESPACE: job.get("namespace")?.text() ?? "default",
      NOMAD_JOB_ID: labelOf(job),
      NOMAD_JOB_NAME: job.get("name")?.text() ?? labelOf(job),
      NOMAD_GROUP_NAME: labelOf(group),
      NOMAD_TASK_NAME: labelOf(task),
      NOMAD_CPU_LIMIT: resources?.get("cpu")?.text() ?? `${DEFAULT_RESOURCES.cpu}`,
      NOMAD_MEMORY_LIMIT: resources?.get("memory")?.text() ?? `${DEFAULT_RESOURCES.memory}`,
    }),
  );
  for (const [key, value] of [job, group, task].flatMap((level) => entriesOf(level, "meta"))) {
    for (const name of [key, key.toUpperCase()])
      variables.set(`NOMAD_META_${name}`, escapePlaceholders(String(value.data)));
  }
  for (const [label, { inside, outside }] of ports) {
    const forms = { PORT: inside, ALLOC_PORT: inside, HOST_PORT: outside, IP: ADDRESS, HOST_IP: ADDRESS };
    const addresses = { ADDR: `${ADDRESS}:${outside}`, HOST_ADDR: `${ADDRESS}:${outside}` };
    for (const [form, value] of Object.entries({ ...forms, ...addresses })) {
      for (const name of [label, variableName(label)]) variables.set(`NOMAD_${form}_${name}`, value);
    }
  }
  return variables;
}

const cache = new WeakMap<TaskContext, Map<string, string>>();

/** Undefined for a name that Nomad wouldn't know either. */
export function runtimeValue(context: TaskContext, field: Field, name: string): string | undefined {
  const variables = cache.get(context) ?? nomadVariables(context);
  cache.set(context, variables);
  const { env = {} } = context.draft.spec;
  const label = /^(?:node\.)?meta\.(.+)/.exec(name)?.[1];
  if (name === "NOMAD_ALLOC_INDEX")
    field.note("NOMAD_ALLOC_INDEX becomes the task's slot, which counts from 1 and not from 0");
  const value = label ? `{{.Node.Labels.${label}}}` : Object.hasOwn(env, name) ? env[name] : variables.get(name);
  if (value === undefined && /^(?:attr\.|node\.|secret\.|NOMAD_(?!META_))/.test(name)) {
    field.refuse(
      `${name} has no value here: ${suggestion(name, variables.keys(), `write the value, or put it in a node's label and use \${meta.KEY}`)}`,
    );
  }
  field.origin.report.spend(field, value?.length);
  return value;
}

/** Text for a part of the spec where placeholders expand. */
export function onNode(context: TaskContext, field: Field, text = field.text()): string {
  return text
    .split(/(\$\{[\w.-]+\})/)
    .map((part, index) =>
      index % 2 ? (runtimeValue(context, field, part.slice(2, -1)) ?? part) : escapePlaceholders(part),
    )
    .join("");
}

/** Text for a part of the spec that is the same on every node. */
export function fixed(context: TaskContext, field: Field): string {
  return field.text().replace(/\$\{([\w.-]+)\}/g, (whole, name) => {
    const value = runtimeValue(context, field, name) ?? whole;
    return value.includes("{{.")
      ? field.refuse(`${whole} differs by task, which it can't here: write the value`)
      : value;
  });
}
