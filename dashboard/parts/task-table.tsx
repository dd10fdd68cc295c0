import type { Task } from "../../schemas/task.ts";
import { usePaths } from "../session/session.ts";
import { worstFirst } from "./order.ts";
import { State } from "./state.tsx";
import { Table } from "./table.tsx";
import { NodeLink, None, Reason } from "./text.tsx";

const nameOf = ({ service, slot }: Task) => `${service}.${slot}`;

const portsOf = ({ ports }: Task) =>
  ports.map(({ published, target, protocol }) => `${published}→${target}/${protocol}`).join(" ");

/** `on` is the kind of page that shows it, which needs no link to itself. */
export function TaskTable({ tasks, on }: { tasks: Task[]; on: "service" | "node" }) {
  const paths = usePaths();
  return (
    <Table
      rows={worstFirst(tasks, ({ state }) => state, nameOf)}
      keyOf={({ id }) => id}
      empty="No tasks."
      limit={20}
      columns={{
        Task: (task) => (on === "service" ? nameOf(task) : <a href={paths.service(task.service)}>{nameOf(task)}</a>),
        State: ({ state }) => <State of={state} />,
        ...(on === "service" && { Node: ({ node }: Task) => (node ? <NodeLink name={node} /> : <None />) }),
        Restarts: ({ restarts }) => restarts || <span class="none">0</span>,
        Revision: ({ revision }) => revision,
        ...(tasks.some(portsOf) && { Ports: (task: Task) => <code>{portsOf(task)}</code> }),
        Reason: ({ reason }) => <Reason text={reason} />,
      }}
    />
  );
}
