import { printable } from "../../schemas/printable.ts";
import type { ExplainRow, Service } from "../../schemas/service.ts";
import { ServiceActions } from "../actions/service-actions.tsx";
import { pathsIn } from "../navigation/places.ts";
import { Facts, Section } from "../parts/layout.tsx";
import { byName } from "../parts/order.ts";
import { useSearch } from "../parts/search.tsx";
import { State } from "../parts/state.tsx";
import { Table } from "../parts/table.tsx";
import { TaskTable } from "../parts/task-table.tsx";
import { LabelList, NodeLink, Reason, Replicas } from "../parts/text.tsx";
import { Time } from "../parts/time.tsx";
import { Timeline } from "../parts/timeline.tsx";
import { number } from "../parts/words.ts";
import type { Page } from "./page.ts";

export const servicePage = (name: string): Page => ({
  title: name,
  async read({ client }) {
    const [service, tasks, explanation, events] = await Promise.all([
      client.getService(name),
      client.serviceTasks(name),
      client.explainService(name),
      client.listEvents({ service: name, limit: 10 }),
    ]);
    return (
      <>
        <Summary service={service} />
        <Section title="Tasks">
          <TaskTable tasks={tasks} on="service" />
        </Section>
        <div class="halves">
          <Placement rows={explanation} global={service.mode === "global"} />
          <Section title="Spec">
            <pre>{JSON.stringify(service.spec, null, 2).split("\n").map(printable).join("\n")}</pre>
          </Section>
        </div>
        <Section
          title="Events"
          aside={<a href={`${pathsIn(client.cluster).events}?service=${name}`}>All its events</a>}
        >
          <Timeline events={events} />
        </Section>
      </>
    );
  },
});

function Summary({ service }: { service: Service }) {
  const { name, state, reason, mode, image, lost, completed, running, upToDate, revision, updatedAt, spec } = service;
  return (
    <>
      <header class="title">
        <h1>{name}</h1>
        <State of={state} />
        <ServiceActions service={service} />
        {reason && <Reason text={reason} />}
      </header>
      <Facts
        of={{
          Running: <Replicas {...service} />,
          Lost: lost > 0 && number(lost),
          Completed: completed > 0 && number(completed),
          "Up to date": upToDate < running && number(upToDate),
          Mode: mode,
          Image: image ? <code>{image}</code> : "host process",
          Revision: revision,
          Updated: <Time of={updatedAt} dated />,
          Labels: spec.labels ? <LabelList labels={spec.labels} /> : null,
        }}
      />
    </>
  );
}

const PLACEMENT_ROWS = 12;

/** Of a global service one asks where it doesn't run, and of any other where it does. */
function Placement({ rows, global }: { rows: ExplainRow[]; global: boolean }) {
  const { box, matches } = useSearch("Node or reason");
  const rank = ({ placed }: ExplainRow) => Number(placed === global);
  const found = rows.filter(({ node, reason }) => matches(node, reason));
  return (
    <Section title="Why, node by node" aside={(rows.length > PLACEMENT_ROWS || found.length < rows.length) && box}>
      <Table
        rows={found.sort((a, b) => rank(a) - rank(b) || byName(a.node, b.node))}
        keyOf={({ node }) => node}
        empty={rows.length === 0 ? "The cluster has no nodes." : "No node matches."}
        limit={PLACEMENT_ROWS}
        columns={{
          Node: ({ node }) => <NodeLink name={node} />,
          Placed: ({ placed }) => (placed ? "yes" : <span class="quiet">no</span>),
          Reason: ({ reason }) => <Reason text={reason} />,
        }}
      />
    </Section>
  );
}
