// What `muster dev` shows: a few words of welcome, and below them the cluster as it changes.
import type { MusterClient } from "../../client/index.ts";
import type { Cluster } from "../../schemas/api/cluster.ts";
import type { Event } from "../../schemas/api/event.ts";
import type { Node } from "../../schemas/api/node.ts";
import type { Service } from "../../schemas/api/service.ts";
import type { Task } from "../../schemas/api/task.ts";
import { type Line, paint } from "../terminal/line.ts";
import { align, table } from "../terminal/table.ts";
import { NONE, replicas, state } from "../views/cells.ts";
import { brakeWarning } from "../views/listing.ts";
import { EXAMPLE, SETTINGS } from "./example.ts";

export interface Snapshot {
  cluster: Cluster;
  nodes: Node[];
  services: Service[];
  tasks: Task[];
  events: Event[];
}

export interface AgentState {
  name: string;
  running: boolean;
  failure: string | undefined;
}

const RECENT_EVENTS = 4;

/** Under `npm start` or `npx`, `muster` isn't on the PATH of the user's other terminal. */
const muster = (words: string) => paint("command", `${process.env.npm_execpath ? "npx " : ""}muster ${words}`);

export async function takeSnapshot(client: MusterClient): Promise<Snapshot> {
  const [cluster, nodes, services, tasks, events] = await Promise.all([
    client.getCluster(),
    client.listNodes(),
    client.listServices(),
    client.listTasks(),
    client.listEvents({ limit: RECENT_EVENTS }),
  ]);
  return { cluster, nodes, services, tasks, events };
}

export function welcome(url: string, token: string): Line[] {
  return [
    [paint("strong", "Muster"), " has a throwaway cluster at ", url, ". Ctrl-C removes it."],
    ["Its dashboard: ", paint("command", `${url}/#token=${encodeURIComponent(token)}`)],
    `Times are shortened: a silent node is down in ${SETTINGS.downAfter}, its tasks pruned ${SETTINGS.pruneAfter} later.`,
    ["In another terminal, try ", muster("service ls"), " or ", muster("--help"), "."],
  ];
}

export function screen(snapshot: Snapshot, agents: AgentState[], keyboard: boolean): Line[] {
  const { cluster, services, events } = snapshot;
  return [
    "",
    ...nextStep(snapshot, agents, keyboard),
    "",
    ...nodeTable(snapshot, agents),
    "",
    ...align(services.map((service) => [paint("strong", service.name), service.mode, replicas(service, " running")])),
    ...brakeWarning(cluster),
    "",
    ...events.map((event) => paint("faint", `${new Date(event.time).toTimeString().slice(0, 8)}  ${event.message}`)),
  ];
}

function nodeTable({ nodes, tasks }: Snapshot, agents: AgentState[]): Line[] {
  const names = new Set([...agents, ...nodes].map(({ name }) => name));
  const rows = [...names].map((name) => ({
    name,
    agent: agents.find((agent) => agent.name === name),
    node: nodes.find((node) => node.name === name),
    tasks: tasks.filter((task) => task.node === name),
  }));
  return table(
    {
      NODE: (row) => row.name,
      AGENT: ({ agent }) => (!agent ? NONE : agent.running ? "on" : paint("busy", "off")),
      STATUS: ({ node }) => (node ? state(node.status) : NONE),
      TASKS: ({ node, tasks }) => {
        if (tasks.length === 0) return node?.status === "down" ? paint("faint", "none (pruned)") : NONE;
        return tasks.map((task, index) => [index > 0 ? ", " : "", `${task.service} `, state(task.state)]);
      },
    },
    rows,
  );
}

/** Two lines: where the story has got to, and what to do next. */
function nextStep({ nodes, tasks }: Snapshot, agents: AgentState[], keyboard: boolean): Line[] {
  const how = (verb: string, agent: AgentState): Line => {
    const key = agents.indexOf(agent) + 1;
    const press = keyboard && key <= 9 ? ["press ", paint("command", `${key}`), ", or "] : "";
    return [press, "run ", muster(`dev ${verb} ${agent.name}`)];
  };

  const off = agents.find((agent) => !agent.running);
  if (off) {
    const isDown = nodes.some((node) => node.name === off.name && node.status === "down");
    const hasTasks = tasks.some((task) => task.node === off.name);
    return [storyOf(off, isDown, hasTasks), ["To bring it back, ", how("start", off)]];
  }

  const suggested = agents[1] ?? agents[0];
  const allReady = agents.every(({ name }) => nodes.some((node) => node.name === name && node.status === "ready"));
  if (!allReady || !suggested) return ["Waiting for every node to check in…", ""];
  return [
    `Every node is ready. A global service, such as ${EXAMPLE.name}, runs on each.`,
    ["To see a node fail, ", how("stop", suggested)],
  ];
}

function storyOf({ name, failure }: AgentState, isDown: boolean, hasTasks: boolean): string {
  if (failure) return `The agent of ${name} ended by itself: ${failure}`;
  if (!isDown) return `${name} has gone silent. The control plane is about to notice…`;
  if (hasTasks) return `${name} is down, so its tasks are lost and no longer count. Pruning is next…`;
  return `${name} is down and its tasks are pruned: nothing is left behind.`;
}
