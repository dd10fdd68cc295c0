// A container's variables, and `$(NAME)` in them and in its command.

import type { ValueKind } from "../../../schemas/spec/parts.ts";
import { escapePlaceholders } from "../../../schemas/spec/placeholders.ts";
import type { Field } from "../reader/field.ts";
import { all, readElsewhere } from "../reader/key-handlers.ts";
import { itemsOf, namespaceOf, type Pod } from "./context.ts";
import { quantity } from "./quantity.ts";
import { keysOf, valueName } from "./values.ts";

/** Text with placeholders, or a secret or config. */
type Variable = { field: Field } & (
  | { text: string }
  | { kind: ValueKind; source: string; content: Buffer | undefined }
);
export type Variables = Map<string, Variable>;

const REFERENCE = /(\$\$|\$\([^()]*\))/g;

/** For a probe the kubelet looks only at each `value` under `env`, as it is written. */
export function expandInProbe({ container }: Pod, field: Field): string {
  const entries = new Map(itemsOf(container, "env").map((entry) => [entry.get("name")?.text(), entry]));
  return field.text().replace(REFERENCE, (part) => {
    if (part === "$$") return "$";
    const entry = entries.get(part.slice(2, -1));
    if (!entry) return part;
    if (entry.get("valueFrom"))
      field.note(
        `${part} is empty in a probe, as in Kubernetes, since it has no plain value: let a shell read the variable`,
      );
    const text = entry.get("value")?.text() ?? "";
    field.origin.report.spend(field, text.length);
    return text;
  });
}

export function expandReferences(variables: Variables, field: Field): string {
  const parts = field.text().split(REFERENCE);
  return parts
    .map((part, index) => {
      if (part === "$$") return "$";
      const variable = index % 2 ? variables.get(part.slice(2, -1)) : undefined;
      if (!variable) return escapePlaceholders(part);
      const text =
        "text" in variable
          ? variable.text
          : variable.kind === "config" && variable.content && escapePlaceholders(variable.content.toString());
      if (typeof text !== "string")
        return field.refuse(
          `${part} is a secret, or isn't in these files, so it can't be written into the spec: let a shell read the variable`,
        );
      field.origin.report.spend(field, text.length);
      return text;
    })
    .join("");
}

function podField({ workload, metadata, spec }: Pod, reference: Field): string {
  reference.read(all("apiVersion fieldPath", readElsewhere));
  const path = reference.need("fieldPath");
  const [, map, key = ""] = /^metadata\.(labels|annotations)\['(.*)'\]$/.exec(path.text()) ?? [];
  if (map) return escapePlaceholders(metadata?.get(map)?.get(key)?.text() ?? "");
  if (path.text().startsWith("status.podIP") && !spec.get("hostNetwork")?.boolean()) {
    path.note(
      "becomes the node's address, where the task is reached only by its published ports, and which it can't listen on",
    );
  }
  return path.pick({
    "spec.nodeName": "{{.Node.Hostname}}",
    "spec.serviceAccountName": spec.get("serviceAccountName")?.text() ?? "default",
    "metadata.name": "{{.Task.Name}}",
    "metadata.uid": "{{.Task.ID}}",
    "metadata.namespace": namespaceOf(workload),
    "status.hostIP": "{{.Node.Address}}",
    "status.hostIPs": "{{.Node.Address}}",
    "status.podIP": "{{.Node.Address}}",
    "status.podIPs": "{{.Node.Address}}",
  });
}

function resourceField({ container }: Pod, reference: Field): string | undefined {
  reference.read(all("resource divisor containerName", readElsewhere));
  const [side = "", name = ""] = reference
    .need("resource")
    .oneOf("limits.cpu", "limits.memory", "requests.cpu", "requests.memory")
    .split(".");
  const resources = container.get("resources");
  const amount = resources?.get(side)?.get(name) ?? resources?.get("limits")?.get(name);
  if (!amount)
    return side === "requests"
      ? "0"
      : void reference.note("is left out: with no limit, it would be the node's capacity");
  const divisor = reference.get("divisor");
  return `${Math.ceil(Number((quantity(amount) / ((divisor && quantity(divisor)) || 1)).toPrecision(15)))}`;
}

export function readEnvironment(pod: Pod): Variables {
  const variables: Variables = new Map();
  const setText = (name: string, field: Field, text: string | undefined) =>
    text !== undefined && variables.set(name, { field, text });
  function setValue(name: string, kind: ValueKind, field: Field, key: string): void {
    const object = field.need("name").text();
    const source = valueName(pod, kind, field, object, key);
    if (source) variables.set(name, { field, kind, source, content: pod.values[kind].get(object)?.get(key) });
  }

  function readSource(entry: Field): void {
    const whole = (kind: ValueKind) => (field: Field) => {
      field.read(all("name optional", readElsewhere));
      for (const key of keysOf(pod, kind, field, field.need("name").text()))
        setValue((entry.get("prefix")?.text() ?? "") + key, kind, field, key);
    };
    entry.read({ prefix: readElsewhere, configMapRef: whole("config"), secretRef: whole("secret") });
  }

  function readVariable(entry: Field): void {
    const name = entry.need("name").text();
    const oneKey = (kind: ValueKind) => (field: Field) => {
      field.read(all("name key optional", readElsewhere));
      setValue(name, kind, field, field.need("key").text());
    };
    if (!entry.get("value") && !entry.get("valueFrom")) setText(name, entry, "");
    entry.read({
      name: readElsewhere,
      value: (field) => setText(name, field, expandReferences(variables, field)),
      valueFrom: (from) =>
        from.read({
          fieldRef: (field) => setText(name, field, podField(pod, field)),
          resourceFieldRef: (field) => setText(name, field, resourceField(pod, field)),
          configMapKeyRef: oneKey("config"),
          secretKeyRef: oneKey("secret"),
        }),
    });
  }

  for (const entry of itemsOf(pod.container, "envFrom")) entry.attempt(readSource);
  for (const entry of itemsOf(pod.container, "env")) entry.attempt(readVariable);
  for (const [name, variable] of variables) {
    const patch =
      "text" in variable
        ? { env: { [name]: variable.text } }
        : { [`${variable.kind}s`]: [{ source: variable.source, env: name }] };
    variable.field.attempt(pod.draft.take(() => patch));
  }
  return variables;
}
