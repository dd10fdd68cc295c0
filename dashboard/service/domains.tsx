import type { Domain } from "../../schemas/api/ingress.ts";
import { describeDomain, isWildcard } from "../../schemas/spec/domain-text.ts";
import { State } from "../parts/state.tsx";
import { Table } from "../parts/table.tsx";
import { None, Reason, ServiceLink, Verbatim } from "../parts/text.tsx";
import { dayOf, Time } from "../parts/time.tsx";
import { number } from "../text/words.ts";

/** A wildcard is no address to go to. */
const DomainLink = ({ domain }: { domain: Domain }) =>
  isWildcard(domain.host) ? (
    <span class="name">{describeDomain(domain)}</span>
  ) : (
    <a class="name" href={domain.url} target="_blank" rel="noreferrer">
      {describeDomain(domain)}
    </a>
  );

const Why = ({ domain: { reason, retryAt } }: { domain: Domain }) => (
  <>
    <Reason text={reason} />
    {reason && retryAt && (
      <div class="quiet">
        Next try: <Time of={retryAt} dated />
      </div>
    )}
  </>
);

const Expiry = ({ at }: { at: string }) => (
  <time dateTime={at} title={at}>
    {dayOf(at)}
  </time>
);

export function DomainTable({ domains, on, empty }: { domains: Domain[]; on: "ingress" | "service"; empty: string }) {
  return (
    <Table
      // Two rows may agree in all that the API tells of them: an exact path and a prefix.
      rows={domains.map((domain, index) => ({ ...domain, key: `${domain.url} ${index}` }))}
      keyOf={({ key }) => key}
      empty={empty}
      columns={{
        Domain: (domain) => <DomainLink domain={domain} />,
        ...(on === "ingress" && { Service: ({ service }: Domain) => <ServiceLink name={service} /> }),
        Tasks: ({ tasks }) => number(tasks),
        Issuer: ({ certificate }) => (certificate ? <Verbatim text={certificate.issuer} /> : <None />),
        Expires: ({ certificate }) => (certificate ? <Expiry at={certificate.expiresAt} /> : <None />),
        State: ({ state }) => <State of={state} />,
        Reason: (domain) => <Why domain={domain} />,
      }}
    />
  );
}
