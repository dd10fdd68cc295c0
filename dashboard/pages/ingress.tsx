import type { Domain, Ingress } from "../../schemas/api/ingress.ts";
import { PROXY_SERVICE } from "../../schemas/primitives/proxy.ts";
import { Command, inCluster } from "../parts/command.tsx";
import { Facts, Section } from "../parts/layout.tsx";
import { Notice } from "../parts/notice.tsx";
import { useSearch } from "../parts/search.tsx";
import { State } from "../parts/state.tsx";
import { Table } from "../parts/table.tsx";
import { NodeLink, None, Reason, ServiceLink, Verbatim } from "../parts/text.tsx";
import { DomainTable } from "../service/domains.tsx";
import { useSession } from "../session/session.ts";
import type { Page } from "./page.ts";

export const ingressPage: Page = {
  title: "Ingress",
  read: async ({ client }) => <IngressPage ingress={await client.ingress.get()} />,
};

const WORST_FIRST: Domain["state"][] = ["failing", "pending", "ready"];

function IngressPage({ ingress }: { ingress: Ingress }) {
  const { enabled, domains, image, email, acmeDirectory, labelProblems } = ingress;
  const { box, matches } = useSearch("Domain, service, state or reason");
  const cluster = inCluster(useSession().client.cluster);
  const found = domains
    .filter(({ url, service, state, reason }) => matches(url, service, state, reason))
    .sort((a, b) => WORST_FIRST.indexOf(a.state) - WORST_FIRST.indexOf(b.state));
  return (
    <>
      <header class="title">
        <h1>Ingress</h1>
        {box}
      </header>
      {enabled ? (
        <Facts
          of={{
            Image: image && <code>{image}</code>,
            CA: acmeDirectory && <Verbatim text={acmeDirectory} />,
            Contact: email && <Verbatim text={email} />,
          }}
        />
      ) : (
        <Notice
          about="Ingress is off"
          looksLike={domains.length > 0 ? "pending" : "left"}
          headline="The ingress is off"
        >
          <p>This starts a proxy on every node, which serves services' domains over HTTPS with free certificates:</p>
          <Command line={`muster ingress enable${cluster} --email you@example.com`} />
        </Notice>
      )}
      <Section title="Domains">
        <DomainTable domains={found} on="ingress" empty={domains.length === 0 ? "None yet." : "No domain matches."} />
        {domains.length === 0 && (
          <Command line={`muster service update${cluster} --domain shop.example.com:8080 web`} />
        )}
      </Section>
      {labelProblems.length > 0 && <LabelProblems {...ingress} />}
      {enabled && <Proxies {...ingress} />}
    </>
  );
}

const LabelProblems = ({ labelProblems }: Ingress) => (
  <Section title="Problems with labels">
    <Table
      rows={labelProblems}
      keyOf={({ service, message }) => `${service} ${message}`}
      empty="None."
      columns={{
        Service: ({ service }) => <ServiceLink name={service} />,
        Problem: ({ message }) => <Verbatim text={message} />,
      }}
    />
  </Section>
);

const Proxies = ({ proxies }: Ingress) => (
  <Section title="Proxies" aside={<ServiceLink name={PROXY_SERVICE} />}>
    <Table
      rows={proxies.toSorted((a, b) => Number(a.running) - Number(b.running))}
      keyOf={({ node }) => node}
      empty="No node runs a proxy. Its service says why."
      limit={20}
      columns={{
        Node: ({ node }) => <NodeLink name={node} />,
        Address: ({ address }) => (address ? <Verbatim text={address} /> : <None />),
        State: ({ running }) => <State of={running ? "running" : "not running"} />,
        Reason: ({ reason }) => <Reason text={reason} />,
      }}
    />
  </Section>
);
