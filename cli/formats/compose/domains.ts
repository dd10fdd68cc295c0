// Compose has no key for domains, so they are written under `x-muster`.
import type { DomainSpec } from "../../../schemas/spec/domain.ts";
import { domainKey, normalHost, parseDomain } from "../../../schemas/spec/domain-text.ts";
import type { Field } from "../reader/field.ts";
import { all, readElsewhere } from "../reader/key-handlers.ts";
import { type Context, readKeys } from "./project.ts";
import { readUse } from "./values.ts";

function readDomain(context: Context, field: Field): DomainSpec {
  if (!field.isMap) return parseDomain(field.text());
  readKeys(field, all("host path exact port certificate", readElsewhere));
  const [port, certificate] = [field.get("port"), field.get("certificate")];
  return {
    host: normalHost(field.need("host").text()),
    path: field.get("path")?.text(),
    exact: field.get("exact")?.boolean() || undefined,
    // A number that came from a variable is text.
    port: port && (/^\d+$/.test(port.text()) ? port.integer() : port.text()),
    // It travels with the stack like any secret, though no task mounts it.
    certificate: certificate?.text() ? readUse(context, "secret", certificate).source : undefined,
  };
}

export function readDomains(context: Context, list: Field): void {
  const domains: { field: Field; domain: DomainSpec }[] = [];
  for (const item of list.oneOrMore())
    item.attempt((field) => domains.push({ field, domain: readDomain(context, field) }));
  const latest = new Map(domains.map(({ field, domain }) => [domainKey(domain), field.file]));
  // A later file's takes the place of an earlier one's. Twice in one file is a mistake, which the schema names.
  for (const { field, domain } of domains) {
    if (latest.get(domainKey(domain)) === field.file) context.draft.put(field, { domains: [domain] });
  }
}
