import type { ComponentChildren } from "preact";
import type { Task } from "../../schemas/api/task.ts";
import { usePaths } from "../session/session.ts";
import type { Shown } from "./looks.ts";
import { worstFirst } from "./order.ts";
import { State } from "./state.tsx";
import { Table } from "./table.tsx";
import { nameOf } from "./tasks.ts";
import { NodeLink, None, Reason } from "./text.tsx";

const portsOf = ({ ports }: Task) =>
  ports.map(({ published, target, protocol }) => `${published}→${target}/${protocol}`).join(" ");

/** A task in a crash loop is running at almost any moment. */
const worstOf = ({ state, crashLooping }: Task): Shown => (crashLooping && state !== "lost" ? "crashing" : state);

const inRuns = (tasks: Task[]) =>
  [...new Set(tasks.map(({ run }) => run))].map((run) => ({
    heading: run === null ? "One-off" : `Run ${run}`,
    rows: tasks.filter((task) => task.run === run),
  }));

interface Props {
  tasks: Task[];
  /** The kind of page that shows it, which needs no link to itself. */
  on: "service" | "node";
  actionOn(task: Task): ComponentChildren;
}

export function TaskTable({ tasks, on, actionOn }: Props) {
  const paths = usePaths();
  const ofJob = on === "service" && tasks.some(({ run }) => run !== null);
  const rows = worstFirst(tasks, worstOf, nameOf);
  return (
    <Table
      rows={ofJob ? rows.toSorted((a, b) => (b.run ?? 0) - (a.run ?? 0)) : rows}
      {...(ofJob && { group: inRuns })}
      keyOf={({ id }) => id}
      empty="No tasks."
      limit={20}
      columns={{
        Task: (task) => (
          <span class="name">
            {on === "service" ? nameOf(task) : <a href={paths.service(task.service)}>{nameOf(task)}</a>}
            {task.oneOff && <small title="Started by muster run. It isn't a replica"> one-off</small>}
          </span>
        ),
        State: (task) => (
          <State of={task.state} looksLike={worstOf(task)} remark={task.crashLooping ? "crash loop" : ""} />
        ),
        ...(on === "service" && { Node: ({ node }: Task) => (node ? <NodeLink name={node} /> : <None />) }),
        ...(ofJob && { "Exit code": ({ exitCode }: Task) => exitCode ?? <None /> }),
        Restarts: ({ restarts, oneOff }) => (oneOff ? <None /> : restarts || <span class="none">0</span>),
        Revision: ({ revision }) => revision,
        ...(tasks.some(portsOf) && { Ports: (task: Task) => <code>{portsOf(task)}</code> }),
        Reason: (task) => {
          const reason = <Reason text={task.reason} />;
          const action = actionOn(task);
          return action ? (
            <div class="with-action">
              {reason}
              {action}
            </div>
          ) : (
            reason
          );
        },
      }}
    />
  );
}
