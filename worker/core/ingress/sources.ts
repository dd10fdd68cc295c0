// Where each host's certificate is to come from.
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { pathOf } from "../../../schemas/spec/domain-text.ts";
import { Groups } from "../primitives/groups.ts";
import type { IngressRecord } from "../state/ingress-records.ts";
import { valueKey } from "../state/records.ts";
import type { State } from "../state/state.ts";
import { type Claim, claimsOf } from "./claims.ts";
import { isSameOwner } from "./labels.ts";

export interface Source {
  /** The CA's directory, or the id of the secret's latest version. */
  id: string;
  secret?: string;
  /** The service that decides it. */
  chosenBy: string;
}

/** The stack that has a host's shortest path chooses its certificate. There, a secret wins over the CA. */
export function sourcesOf(state: State, { acme }: IngressRecord, claims = claimsOf(state)): Map<string, Source> {
  const byHost = new Groups<Claim>();
  for (const claim of claims) if (!claim.rival) byHost.add(claim.domain.host, claim);
  const hosts = new Set(claims.map(({ domain }) => domain.host));
  const sources = new Map<string, Source>();
  for (const host of [...hosts].slice(0, LIMITS.domains)) {
    const sorted = [...byHost.get(host)].sort((a, b) => pathOf(a.domain).length - pathOf(b.domain).length);
    const [first] = sorted;
    if (!first) continue;
    const { service, domain } =
      sorted.find((one) => one.domain.certificate && isSameOwner(one.service.spec, first.service.spec)) ?? first;
    const secret = domain.certificate && state.values.get(valueKey({ kind: "secret", name: domain.certificate }));
    const origin = secret ? { id: secret.id, secret: secret.name } : { id: acme.directory };
    sources.set(host, { ...origin, chosenBy: service.spec.name });
  }
  return sources;
}
