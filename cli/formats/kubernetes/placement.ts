// Which nodes a pod may run on.
import type { Draft } from "../reader/draft.ts";
import type { Field, KeyHandlers } from "../reader/field.ts";
import { all, noted, readElsewhere, refused } from "../reader/key-handlers.ts";
import { itemsOf, type Pod, section } from "./context.ts";

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED = {
  preferredDuringSchedulingIgnoredDuringExecution: noted("Muster has no preferences, and spreads replicas over nodes"),
};
const HOSTNAME = "kubernetes.io/hostname";

const FACTS = new Map([
  ["kubernetes.io/os", "node.platform.os"],
  ["kubernetes.io/arch", "node.platform.arch"],
  [HOSTNAME, "node.hostname"],
  ["metadata.name", "node.name"],
]);

const attribute = (key: string) => FACTS.get(key.replace(/^beta\./, "")) ?? `node.labels.${key}`;

function constraint(field: Field, key: string, operator: "==" | "!=", value: string): string {
  if (value === "") field.refuse("an empty label can't be matched: give the label a value, on the nodes and here");
  return `${attribute(key)}${operator}${value}`;
}

function readExpression(draft: Draft, field: Field): void {
  field.read(all("key operator values", readElsewhere));
  const [key, operator] = [field.need("key").text(), field.need("operator").text()];
  const values = field.get("values")?.texts() ?? [];
  const coversEveryNode =
    attribute(key) === "node.platform.arch" && values.includes("amd64") && values.includes("arm64");
  if (operator === "In" && coversEveryNode) field.note("has no effect: nodes are taken to be amd64 or arm64");
  else if (operator === "NotIn" || (operator === "In" && values.length === 1)) {
    draft.put(field, {
      constraints: values.map((value) => constraint(field, key, operator === "In" ? "==" : "!=", value)),
    });
  } else field.refuse("only NotIn, and In with one value, are supported: give the nodes one label to match");
}

function readAntiAffinity({ draft, metadata }: Pod, term: Field): void {
  term.read({
    ...all("labelSelector topologyKey", readElsewhere),
    ...all(
      "namespaces namespaceSelector matchLabelKeys mismatchLabelKeys",
      noted("only this workload's pods are kept apart"),
    ),
  });
  const selector = term.get("labelSelector");
  const own = (key: string) => metadata?.get("labels")?.get(key)?.text() ?? "";
  const matches = [
    ...(selector?.get("matchLabels")?.entries() ?? []).map(([key, value]) => own(key) === value.text()),
    ...itemsOf(selector, "matchExpressions").map(
      (one) =>
        one.get("operator")?.data === "In" &&
        one
          .need("values")
          .texts()
          .every((value) => value === own(one.need("key").text())),
    ),
  ];
  if (matches.length === 0 || matches.includes(false) || term.get("topologyKey")?.data !== HOSTNAME) {
    term.refuse(`only keeping a workload's own pods apart by ${HOSTNAME} is supported: use nodeSelector`);
  }
  draft.put(term, { maxReplicasPerNode: 1 });
}

export function placementHandlers(pod: Pod): KeyHandlers {
  const { draft } = pod;
  const expressions = (list: Field) => list.each((field) => readExpression(draft, field));
  return {
    nodeName: draft.take((field) => ({ constraints: field.text() ? [`node.name==${field.text()}`] : [] })),
    nodeSelector: (selector) =>
      selector.eachEntry((key, field) =>
        draft.put(field, { constraints: [constraint(field, key, "==", field.text())] }),
      ),
    affinity: section({
      nodeAffinity: section({
        ...PREFERRED,
        [REQUIRED]: section({
          nodeSelectorTerms: (terms) => {
            if (terms.items().length > 1)
              terms.refuse("alternatives aren't supported: give the nodes one label to match");
            terms.each(section({ matchExpressions: expressions, matchFields: expressions }));
          },
        }),
      }),
      podAffinity: section({ ...PREFERRED, [REQUIRED]: refused("give both workloads one nodeSelector") }),
      podAntiAffinity: section({
        ...PREFERRED,
        [REQUIRED]: (terms) => terms.each((term) => readAntiAffinity(pod, term)),
      }),
    }),
    topologySpreadConstraints: draft.takeEach((field) => {
      field.note("replicas are spread evenly over its topologyKey, and the rest has no effect");
      const key = field.need("topologyKey").text();
      return { spread: key === HOSTNAME ? [] : [attribute(key)] };
    }),
    tolerations: noted("nodes have no taints"),
    ...all(
      "priority priorityClassName preemptionPolicy schedulerName",
      noted("tasks are placed as they fit, and none is evicted"),
    ),
  };
}
