// Where a job's tasks may run.
import type { Draft, SpecPatch } from "../reader/draft.ts";
import type { Field, KeyHandlers } from "../reader/field.ts";
import { all, noted, readElsewhere } from "../reader/key-handlers.ts";
import { eachBlock } from "./task-context.ts";

const ATTRIBUTES = new Map([
  ["node.unique.id", "node.id"],
  ["node.unique.name", "node.name"],
  ["node.datacenter", "node.datacenter"],
  ["node.class", "node.labels.node_class"],
  ["node.pool", "node.labels.node_pool"],
  ["attr.unique.hostname", "node.hostname"],
  ["attr.kernel.name", "node.platform.os"],
  ["attr.cpu.arch", "node.platform.arch"],
]);

function attribute(field: Field): string {
  const name = /^\$\{(.*)\}$/.exec(field.text())?.[1] ?? "";
  const label = /^(?:node\.)?meta\.(.+)/.exec(name)?.[1];
  if (label) return `node.labels.${label}`;
  return ATTRIBUTES.get(name) ?? field.refuse(`nodes don't report ${field.text()}: label them, and use \${meta.KEY}`);
}

const COMPARISONS = new Map([
  ["=", "=="],
  ["==", "=="],
  ["is", "=="],
  ["!=", "!="],
  ["not", "!="],
  ["regexp", " regexp "],
  ["version", " version "],
  ["semver", " semver "],
]);
const SHORTHANDS = "distinct_property regexp version semver set_contains set_contains_all set_contains_any";

function constraint(field: Field): SpecPatch {
  field.read(all(`attribute operator value distinct_hosts ${SHORTHANDS}`, readElsewhere));
  const operator = SHORTHANDS.split(" ").find((name) => field.get(name)) ?? field.get("operator")?.text() ?? "=";
  if (field.get("distinct_hosts") || operator === "distinct_hosts") {
    return {
      maxReplicasPerNode: ((field.get("distinct_hosts") ?? field.get("value"))?.boolean() ?? true) ? 1 : undefined,
    };
  }
  const comparison =
    COMPARISONS.get(operator) ??
    field.refuse(
      `the operator ${operator} isn't supported: label the nodes, and compare with =, !=, regexp, version or semver`,
    );
  const value = field.get(operator) ?? field.need("value");
  if (value.text().includes("${")) value.refuse("must be plain text: attributes can't be compared with each other");
  return { constraints: [`${attribute(field.need("attribute"))}${comparison}${value.text()}`] };
}

export function datacenters(field: Field): SpecPatch {
  const names = field.texts();
  if (names.length === 0 || names.includes("*")) return {};
  if (names.some((name) => /[*,]/.test(name)))
    field.refuse('a pattern isn\'t supported: list the names, or give "*" alone');
  if (!names.includes("dc1"))
    field.note(`only nodes labelled datacenter=${names.join(" or ")} match: a node without that label counts as dc1`);
  return { constraints: [`node.datacenter==${names.join(",")}`] };
}

export function nodePool(field: Field): SpecPatch {
  if (["", "default", "all"].includes(field.text())) return {};
  field.note(`only nodes labelled node_pool=${field.text()} match`);
  return { constraints: [`node.labels.node_pool==${field.text()}`] };
}

export const placementHandlers = (draft: Draft): KeyHandlers => ({
  constraint: draft.takeEach(constraint),
  affinity: noted("Muster has constraints and spreading, but no preferences"),
  spread: eachBlock((spread) =>
    spread.read({
      attribute: draft.take((field) => ({ spread: [attribute(field)] })),
      ...all("weight target", noted("replicas are spread evenly")),
    }),
  ),
});
