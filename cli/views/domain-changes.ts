import type { ServicePlan } from "../../schemas/api/service.ts";
import type { DomainSpec } from "../../schemas/spec/domain.ts";
import { pathOf } from "../../schemas/spec/domain-text.ts";

type Change = ServicePlan["changes"][number];

/** As `--domain` spells it. */
function spell(domain: DomainSpec): string {
  const { host, port, exact, certificate } = domain;
  const path = exact || pathOf(domain) !== "/" ? pathOf(domain) : "";
  const remarks = [exact && "exact", certificate && `certificate ${certificate}`].filter(Boolean).join(", ");
  return `${host}${port === undefined ? "" : `:${port}`}${path}${remarks && ` (${remarks})`}`;
}

/** The API compares lists whole, as JSON. This makes a change of each domain that comes or goes. */
export function byDomain(change: Change): Change[] {
  if (change.field !== "domains") return [change];
  const spelled = (json: string | null) => (JSON.parse(json ?? "[]") as DomainSpec[]).map(spell);
  const [before, after] = [spelled(change.from), spelled(change.to)];
  const changes = [
    ...before.filter((one) => !after.includes(one)).map((from) => ({ field: "domain", from, to: null })),
    ...after.filter((one) => !before.includes(one)).map((to) => ({ field: "domain", from: null, to })),
  ];
  return changes.length > 0 ? changes : [{ field: "domains", from: before.join(", "), to: after.join(", ") }];
}
