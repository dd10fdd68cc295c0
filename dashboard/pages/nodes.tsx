import type { Node } from "../../schemas/api/node.ts";
import { worstFirst } from "../parts/order.ts";
import { Reservation } from "../parts/reservation.tsx";
import { useSearch } from "../parts/search.tsx";
import { State } from "../parts/state.tsx";
import { Table } from "../parts/table.tsx";
import { NodeLink, Reason, Replicas } from "../parts/text.tsx";
import { FirstNode } from "./first-steps.tsx";
import type { Page } from "./page.ts";

export const nodesPage: Page = {
  title: "Nodes",
  read: async ({ client }) => <Nodes nodes={await client.listNodes()} />,
};

const labelsOf = ({ labels }: Node) => Object.entries(labels).map(([key, value]) => `${key}=${value}`);

function Nodes({ nodes }: { nodes: Node[] }) {
  const { box, matches } = useSearch("Name, status or label");
  const found = nodes.filter((node) => matches(node.name, node.status, node.availability, ...labelsOf(node)));
  return (
    <>
      <header class="title">
        <h1>Nodes</h1>
        {box}
      </header>
      <Table
        rows={worstFirst(
          found,
          ({ status }) => status,
          ({ name }) => name,
        )}
        keyOf={({ id }) => id}
        empty={nodes.length === 0 ? "No nodes yet." : "No node matches."}
        columns={{
          Node: ({ name }) => <NodeLink name={name} />,
          Status: ({ status }) => <State of={status} />,
          Availability: ({ availability, drain }) =>
            availability === "active" ? availability : <State of={availability} remark={drain?.done ? "done" : ""} />,
          Running: ({ running, tasks }) => <Replicas running={running} desired={tasks} />,
          "CPUs reserved": (node) => <Reservation node={node} of="cpus" />,
          "Memory reserved": (node) => <Reservation node={node} of="memoryBytes" />,
          Reason: ({ reason, drain }) => <Reason text={reason || (drain?.reason ?? "")} />,
        }}
      />
      {nodes.length === 0 && <FirstNode />}
    </>
  );
}
