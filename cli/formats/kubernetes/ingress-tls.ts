// The certificates that an Ingress names.
import { isWildcard, normalHost, wildcardOf } from "../../../schemas/spec/domain-text.ts";
import type { Field } from "../reader/field.ts";
import { itemsOf, type Manifests } from "./context.ts";

const hostsOf = (entry: Field) => itemsOf(entry, "hosts").map((host) => normalHost(host.text()));

/** The entry that names the host, or else its wildcard, or else no host at all. */
function entryFor(entries: Field[], host: string): Field | undefined {
  const naming = (name: string) => entries.find((entry) => hostsOf(entry).includes(name));
  return naming(host) ?? naming(wildcardOf(host)) ?? entries.find((entry) => hostsOf(entry).length === 0);
}

/** The secret with the host's own certificate, which this adds to the stack. Without one, the cluster orders it. */
export function certificateFor({ stack, values }: Manifests, spec: Field, host: string): string | undefined {
  const field = entryFor(itemsOf(spec, "tls"), host)?.get("secretName");
  if (!field?.text()) return undefined;
  const name = field.text();
  const contents = values.secret.get(name);
  const [chain, key] = ["tls.crt", "tls.key"].map((part) => contents?.get(part)?.toString().trim());
  if (chain && key) {
    stack.addValue(field, "secret", `${name}_certificate`, Buffer.from(`${chain}\n${key}\n`));
    return `${name}_certificate`;
  }
  const lack = contents ? "lacks tls.crt or tls.key" : "isn't in these files";
  if (!isWildcard(host)) field.note(`the Secret ${name} ${lack}, so the cluster orders a certificate itself`);
  return undefined;
}
