import { useEffect } from "preact/hooks";
import type { MusterClient } from "../../client/index.ts";
import type { ExplainRow } from "../../schemas/api/service.ts";
import type { Grid } from "../../schemas/api/status.ts";
import type { Task } from "../../schemas/api/task.ts";
import { setQuery } from "../navigation/address.ts";
import { worstFirst } from "../parts/order.ts";
import { State } from "../parts/state.tsx";
import { nameOf } from "../parts/tasks.ts";
import { NodeLink, Reason, ServiceLink } from "../parts/text.tsx";
import { plural } from "../text/words.ts";

/** Why the cell that the address names is as it is; nothing if it names none. */
export async function readCell(client: MusterClient, grid: Grid, query: URLSearchParams) {
  const service = grid.services.find(({ name }) => name === query.get("service"))?.name;
  const node = grid.nodes.find(({ name }) => name === query.get("node"))?.name;
  if (!service || !node) return null;
  const [explanation, tasks] = await Promise.all([client.explainService(service), client.listTasks({ service, node })]);
  return <CellDetail service={service} node={node} why={explanation.find((row) => row.node === node)} tasks={tasks} />;
}

interface Props {
  service: string;
  node: string;
  why: ExplainRow | undefined;
  tasks: Task[];
}

const close = () => setQuery({ service: undefined, node: undefined });

function CellDetail({ service, node, why, tasks }: Props) {
  useEffect(() => {
    const closeOnEscape = ({ key }: KeyboardEvent) => key === "Escape" && close();
    addEventListener("keydown", closeOnEscape);
    return () => removeEventListener("keydown", closeOnEscape);
  }, []);
  return (
    <aside class="cell-detail" aria-label="Why" aria-live="polite">
      <header>
        <h3>
          <ServiceLink name={service} /> <span class="quiet">on</span> <NodeLink name={node} />
        </h3>
        <button type="button" class="plain" onClick={close}>
          Close
        </button>
      </header>
      {why && !why.placed && (
        <p>
          <strong>Not placed here:</strong> <Reason text={why.reason} />
        </p>
      )}
      <ul>
        {worstFirst(tasks, ({ state }) => state, nameOf).map((task) => (
          <li key={task.id}>
            <State of={task.state} />
            <span>{nameOf(task)}</span>
            {task.oneOff && <span class="quiet">one-off</span>}
            {task.restarts > 0 && <span class="quiet">{plural(task.restarts, "restart")}</span>}
            <Reason text={task.reason} />
          </li>
        ))}
      </ul>
    </aside>
  );
}
