// What the commands say of domains and proxies.
import type { Domain, Ingress } from "../../schemas/api/ingress.ts";
import { PROXY_SERVICE } from "../../schemas/primitives/proxy.ts";
import { describeDomain } from "../../schemas/spec/domain-text.ts";
import { type Line, paint } from "../terminal/line.ts";
import { warning } from "../terminal/output.ts";
import { align, type Columns, indent } from "../terminal/table.ts";
import { NONE, relativeTime, state } from "./cells.ts";

const MAX_ROWS = 12;

const ADD_A_DOMAIN = 'Give a service a domain with "muster service update --domain shop.example.com:8080 SERVICE".';

/** A failure that has passed its time is being tried now. */
function reasonOf({ reason, retryAt }: Domain): string {
  const when = retryAt && relativeTime(retryAt);
  return reason && when?.startsWith("in ") ? `${reason} (next try ${when})` : reason;
}

export const DOMAINS: Columns<Domain> = {
  DOMAIN: (domain) => describeDomain(domain),
  SERVICE: ({ service }) => service,
  TASKS: ({ tasks }) => `${tasks}`,
  EXPIRES: ({ certificate }) => (certificate ? relativeTime(certificate.expiresAt) : NONE),
  STATE: (domain) => state(domain.state),
  REASON: reasonOf,
};

export const labelProblemText = ({ service, message }: Ingress["labelProblems"][number]) =>
  `Traefik's routes to ${service}: ${message}`;

/** What a list of domains would be misleading without. */
export function ingressRemarks({ enabled, proxies, domains, labelProblems }: Ingress): Line[] {
  if (!enabled) return ['The ingress is off. Start it with "muster ingress enable".'];
  return [
    ...(proxies.length === 0 ? [warning(`no node runs a proxy: see "muster service explain ${PROXY_SERVICE}"`)] : []),
    ...proxies.flatMap(({ node, running, reason }) =>
      running ? [] : [warning(`the proxy on ${node} isn't running: ${reason}`)],
    ),
    ...labelProblems.map(labelProblemText).map(warning),
    ...(domains.length === 0 ? [ADD_A_DOMAIN] : []),
  ];
}

/** What is left for the user to do once the ingress is on. */
export function nextSteps({ proxies, domains }: Ingress): Line[] {
  const rows = proxies.map(({ node, address }) => [node, address ?? paint("faint", "address not known")]);
  const more = rows.length > MAX_ROWS ? [paint("faint", `and ${rows.length - MAX_ROWS} more`)] : [];
  const addresses = [
    "The ingress is on. Point your domains' DNS records at these nodes, and open TCP ports 80 and 443 to them:",
    ...indent([...align(rows.slice(0, MAX_ROWS)), ...more]),
    "For a node behind NAT, use its public address.",
  ];
  const nowhere = `The ingress is on, but no node has a proxy yet: see "muster service explain ${PROXY_SERVICE}".`;
  return [
    ...(rows.length > 0 ? addresses : [nowhere]),
    domains.length > 0 ? 'See each domain and its certificate with "muster ingress ls".' : ADD_A_DOMAIN,
  ];
}

/** A line for each URL, with its reason unless it is ready. */
export const urlLines = (domains: Domain[]): Line[] =>
  align(
    domains.map((domain) => [
      paint("strong", domain.url),
      domain.service,
      domain.state === "ready" ? "" : [state(domain.state), ": ", reasonOf(domain)],
    ]),
  );
