// These flags are read together, and so aren't in the table: a certificate is for the domains given beside it.
import { type CommandUnknownOpts, Option } from "@commander-js/extra-typings";
import type { DomainSpec } from "../../schemas/spec/domain.ts";
import { describeDomain, parseDomain } from "../../schemas/spec/domain-text.ts";
import { expected, type Reader } from "../flags/readers.ts";
import { UsageError } from "../system/failure.ts";
import { type Edit, merge } from "./flag.ts";

const readDomain: Reader<DomainSpec> = (text) => {
  const domain = parseDomain(text);
  return domain.host === "" || domain.port === "" || domain.host.includes(",")
    ? expected("one HOST[:PORT][/PATH], such as shop.example.com:8080/api")
    : domain;
};

/** No flag spells `exact`, so a flag names a file's exact domain by its host and path alone. */
const placeOf = ({ host, path }: DomainSpec) => describeDomain({ host, path });

const remove =
  (domain: DomainSpec): Edit =>
  (spec) => {
    const { name, domains = [] } = spec;
    const kept = domains.filter((one) => placeOf(one) !== placeOf(domain));
    if (kept.length < domains.length) return merge(spec, { domains: kept });
    const others = domains.length > 0 ? `it has ${domains.map(placeOf).join(", ")}` : "it has none";
    throw new Error(`${name} has no domain ${placeOf(domain)} to remove: ${others}`);
  };

const put =
  (domain: DomainSpec, certificate: string | undefined): Edit =>
  (spec) => {
    const { domains = [] } = spec;
    const isSame = (one: DomainSpec) => placeOf(one) === placeOf(domain);
    const change = { port: domain.port, ...(certificate !== undefined && { certificate: certificate || undefined }) };
    const all = domains.some(isSame) ? domains : [...domains, domain];
    return merge(spec, { domains: all.map((one) => (isSame(one) ? merge(one, change) : one)) });
  };

/** Returns a way to get the edits that were asked for, once the command line is parsed. */
export function addDomainFlags(command: CommandUnknownOpts, verb: "create" | "update"): () => Edit[] {
  const [added, removed, certificates]: [DomainSpec[], DomainSpec[], string[]] = [[], [], []];
  const flag = (usage: string, help: string, take: (text: string) => unknown) =>
    command.addOption(new Option(usage, help).helpGroup("Domains:").argParser(take));
  const add = (text: string) => added.push(readDomain(text));

  const help = "serve HOST[:PORT][/PATH] over HTTPS; PORT is the task's own (default: its lowest, or 80)";
  flag("--domain <domain>", verb === "create" ? help : `${help}; replaces one with that host and path`, add);
  if (verb === "update") {
    flag("--domain-add <domain>", "the same as --domain", add);
    flag("--domain-rm <domain>", "stop serving HOST[/PATH]", (text) => removed.push(readDomain(text)));
  }
  flag(
    "--domain-certificate <secret>",
    "a secret with your own certificate chain and key, for each --domain here; '' has the cluster order one",
    (secret) => certificates.push(secret),
  );

  return () => {
    if (certificates.length > 0 && added.length === 0)
      throw new UsageError("--domain-certificate is for the --domain flags beside it: give the domain too");
    if (new Set(certificates).size > 1)
      throw new UsageError("--domain-certificate is for every --domain beside it: use a command for each certificate");
    const places = added.map(placeOf);
    const twice = places.find((place, index) => places.indexOf(place) < index);
    if (twice) throw new UsageError(`--domain ${twice} is given twice: a host and path lead to one port`);
    return [...removed.map(remove), ...added.map((domain) => put(domain, certificates[0]))];
  };
}
