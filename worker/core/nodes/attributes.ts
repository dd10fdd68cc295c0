import type { Attribute, Constraint } from "../../../schemas/spec/constraint.ts";
import type { NodeRecord } from "../state/records.ts";

/** Kernels, Node and image manifests each spell architectures their own way. */
const ARCH_ALIASES = new Map([
  ["x86_64", "amd64"],
  ["x64", "amd64"],
  ["aarch64", "arm64"],
]);

export function labelsOf(node: NodeRecord): Record<string, string> {
  const merged = Object.entries({ ...node.host?.labels, ...node.labelOverrides });
  return Object.fromEntries(merged.filter((entry): entry is [string, string] => entry[1] !== null));
}

function labelOf(node: NodeRecord, key: string): string | undefined {
  const source = [node.labelOverrides, node.host?.labels ?? {}].find((labels) => Object.hasOwn(labels, key));
  return source?.[key] ?? undefined;
}

export function attributeOf(node: NodeRecord, attribute: Attribute): string | undefined {
  if ("label" in attribute) return labelOf(node, attribute.label);
  switch (attribute.fact) {
    case "node.id":
      return node.id;
    case "node.name":
    case "node.hostname":
      return node.name;
    case "node.role":
      return labelOf(node, "role");
    case "node.datacenter":
      return labelOf(node, "datacenter") ?? "dc1";
    case "node.platform.os":
      return node.host?.platform.os;
    case "node.platform.arch":
      return node.host?.platform.arch;
  }
}

/** Values are compared without regard to case, as Swarm compares them. */
function matches(node: NodeRecord, { attribute, value, equal }: Constraint): boolean {
  const fact = "fact" in attribute ? attribute.fact : undefined;
  const wanted = value.toLowerCase();
  const actual = attributeOf(node, attribute)?.toLowerCase();
  // Every node works, so all meet `==worker`. `!=worker` is how files ask for a manager: one labelled role=manager.
  if (fact === "node.role" && wanted === "worker") return equal || actual !== "manager";
  if (fact === "node.datacenter") return wanted.split(",").some((one) => one.trim() === actual);
  return actual === wanted || (fact === "node.platform.arch" && actual === ARCH_ALIASES.get(wanted));
}

/** Why the node breaks the constraint, if it does. */
export function violation(node: NodeRecord, constraint: Constraint): string | undefined {
  if (matches(node, constraint) === constraint.equal) return undefined;
  const { attribute, equal, value } = constraint;
  const name = "label" in attribute ? `node.labels.${attribute.label}` : attribute.fact;
  const actual = attributeOf(node, attribute);
  const label = "label" in attribute ? attribute.label : name === "node.role" && "role";
  const found = actual === undefined ? (label ? `it has no label ${label}` : "it is unknown") : `it is ${actual}`;
  return `constraint ${name}${equal ? "==" : "!="}${value} is not met: ${found}`;
}
