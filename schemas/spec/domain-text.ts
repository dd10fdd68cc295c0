// Domains as people type and read them. It loads no zod, so the dashboard can use it.

import type { DomainSpec } from "./domain.ts";
import type { ServiceSpec } from "./service-spec.ts";

type Place = Pick<DomainSpec, "host" | "path" | "exact">;

export const isWildcard = (host: string) => host.startsWith("*.");

/** The one that covers it. */
export const wildcardOf = (host: string) => host.replace(/^[^.]+/, "*");

/** `/api/` and `/api` are the same prefix. */
export const pathOf = ({ path = "/", exact }: Omit<Place, "host">) => (exact ? path : path.replace(/(?<=.)\/$/, ""));

/** `shop.example.com/api` */
export const describeDomain = (domain: Place) => domain.host + pathOf(domain).replace(/^\/$/, "");

/** Equal for domains that match the same requests. */
export const domainKey = (domain: Place) => `${domain.host}${pathOf(domain)}${domain.exact ? " exactly" : ""}`;

/** In lower case and Punycode, without a final dot. What is no name is left for the schema to refuse. */
export function normalHost(text: string): string {
  try {
    return /[/:@?#\\]/.test(text) ? text : new URL(`http://${text}`).hostname.replace(/\.$/, "");
  } catch {
    return text;
  }
}

/** `HOST[:PORT][/PATH]`, perhaps copied from a browser. The schema has yet to check the result. */
export function parseDomain(text: string): DomainSpec {
  const [, host = "", port, path] = /^(?:https?:\/\/)?([^:/]*)(?::([^/]*))?(\/.*)?$/is.exec(text.trim()) ?? [];
  return {
    host: normalHost(host),
    ...(path !== undefined && path !== "/" && { path }),
    ...(port !== undefined && { port: /^\d+$/.test(port) ? Number(port) : port }),
  };
}

type Routed = Pick<ServiceSpec, "domains" | "labels" | "containerLabels">;

export const hasTraefikLabels = ({ labels, containerLabels }: Routed) =>
  Object.keys({ ...labels, ...containerLabels }).some((key) => /^traefik\./i.test(key));

/** Only these are worth a request for the ingress. */
export const mayHaveDomains = (spec: Routed) => Boolean(spec.domains?.length) || hasTraefikLabels(spec);
