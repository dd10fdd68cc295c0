// An Ingress's rules become domains of the workloads that their Services select.
import type { DomainSpec } from "../../../schemas/spec/domain.ts";
import { domainKey, isWildcard, normalHost } from "../../../schemas/spec/domain-text.ts";
import { isJob } from "../../../schemas/spec/modes.ts";
import type { Field } from "../reader/field.ts";
import { all, noted, readElsewhere } from "../reader/key-handlers.ts";
import { suggestion } from "../reader/nearest.ts";
import { itemsOf, type Manifests, nameOf, namespaceOf, type Pod, section } from "./context.ts";
import { readAnnotations, readClass } from "./ingress-annotations.ts";
import { certificateFor } from "./ingress-tls.ts";
import { selectedBy, targetOf } from "./services.ts";

export interface Routing extends Manifests {
  services: Field[];
  pods: Omit<Pod, "container">[];
  /** The Service's port that has each host and path so far, by `domainKey`. */
  routes: Map<string, Field>;
}

interface Rule extends Routing {
  ingress: Field;
  host: string;
  hasPatterns: boolean;
}

const leaveOut = (field: Field, why: string) => void field.note(`is left out: ${why}`);

function readMatch({ hasPatterns }: Rule, entry: Field): Pick<DomainSpec, "path" | "exact"> | undefined {
  const field = entry.get("path");
  const type = entry.get("pathType")?.oneOf("Prefix", "Exact", "ImplementationSpecific") ?? "ImplementationSpecific";
  const text = field?.text() || "/";
  if (type === "Exact") return { path: text, exact: true };
  const mayBePattern = hasPatterns || type === "ImplementationSpecific";
  // `/api/*` and `/api/.*` are how some controllers spell a prefix.
  const path = mayBePattern ? text.replace(/\/\.?\*$/, "/") : text;
  if (mayBePattern && /[*+?^$|\\()[\]{}]/.test(path))
    return leaveOut(field ?? entry, `${text} looks like a regular expression, and a path is a prefix or exact`);
  return path === "/" ? {} : { path };
}

/** The Service, and the entry in its ports. Old API versions have `serviceName` and `servicePort`. */
function readBackend({ services, ingress }: Rule, backend: Field): { service: Field; port: Field } | undefined {
  backend.read({
    ...all("resource serviceName servicePort", readElsewhere),
    service: section({ name: readElsewhere, port: section(all("name number", readElsewhere)) }),
  });
  if (backend.get("resource")) return leaveOut(backend, "a domain leads to a Service, and not to a resource");
  const name = backend.get("serviceName") ?? backend.need("service").need("name");
  const given = backend.get("servicePort") ?? backend.need("service").need("port");
  const wanted = given.isMap ? (given.get("name") ?? given.need("number")) : given;

  const service = services.find((one) => nameOf(one) === name.text() && namespaceOf(one) === namespaceOf(ingress));
  if (!service)
    return leaveOut(name, `these files have no Service ${name.text()} in the namespace ${namespaceOf(ingress)}`);
  const ports = itemsOf(service.get("spec"), "ports").filter((port) => (port.get("protocol")?.data ?? "TCP") === "TCP");
  const namesOf = (port: Field) => ["port", "name"].flatMap((key) => port.get(key)?.text() ?? []);
  const port = ports.find((one) => namesOf(one).includes(wanted.text()));
  if (port) return { service, port };
  const advice = suggestion(wanted.text(), ports.flatMap(namesOf), "give the port or name of one in its ports");
  return wanted.refuse(`the Service ${name.text()} has no TCP port ${wanted.text()}: ${advice}`);
}

function readPath(rule: Rule, entry: Field): undefined {
  const { host, routes, ingress } = rule;
  entry.read(all("path pathType backend", readElsewhere));
  const match = readMatch(rule, entry);
  const backend = readBackend(rule, entry.need("backend"));
  if (!match || !backend) return;
  const { service, port } = backend;
  const pods = selectedBy(service, rule.pods).filter(({ draft }) => !isJob({ mode: draft.spec.mode ?? "replicated" }));
  if (pods.length === 0)
    return leaveOut(entry, `the Service ${nameOf(service)} selects no workload in these files that keeps running`);

  // Services of one stack share a domain that they both have, which two rules don't ask for.
  const key = domainKey({ host, ...match });
  if (routes.get(key) === port) return;
  if (routes.has(key)) return leaveOut(entry, `an earlier rule has ${key}`);
  const certificate = certificateFor(rule, ingress.need("spec"), host);
  if (isWildcard(host) && !certificate)
    return leaveOut(entry, `${host} needs a certificate of your own: name a Secret under tls, and give its file`);
  routes.set(key, port);
  for (const pod of pods)
    pod.draft.put(entry, { domains: [{ host, ...match, port: targetOf(port, pod), certificate }] });
}

export function readIngress(routing: Routing, ingress: Field): void {
  ingress.read(all("apiVersion kind metadata spec status", readElsewhere));
  const { isUsable, hasPatterns } = readAnnotations(ingress);
  const spec = ingress.need("spec");
  spec.read({
    rules: readElsewhere,
    ingressClassName: readClass,
    tls: (entries) => entries.each((entry) => entry.read(all("hosts secretName", readElsewhere))),
    ...all("defaultBackend backend", noted("a request that matches no domain gets 404, so add a rule with a host")),
  });
  if (!isUsable) return;
  spec.get("rules")?.each((field) => {
    field.read({ host: readElsewhere, http: section({ paths: readElsewhere }) });
    const host = normalHost(field.get("host")?.text() ?? "");
    const paths = itemsOf(field.get("http"), "paths");
    if (!host) return leaveOut(field, "a certificate needs a name, so give the rule a host");
    if (paths.length === 0) return leaveOut(field, "it has no http.paths");
    for (const entry of paths) entry.attempt(() => readPath({ ...routing, ingress, host, hasPatterns }, entry));
  });
}
