import type { MusterClient } from "../../client/index.ts";
import type { Task, TaskFilter } from "../../schemas/api/task.ts";
import { TASK_STATES } from "../../schemas/api/task-states.ts";
import { connect } from "../connection/connection.ts";
import { allPages } from "../connection/pages.ts";
import { oneOf } from "../flags/readers.ts";
import { printStatusList } from "../views/listing.ts";
import type { ReportFlags } from "../views/report.ts";
import { TASKS } from "../views/tables.ts";
import { commandGroup, watchCommand } from "./command.ts";

const taskState = oneOf(...TASK_STATES);

export const taskCommands = () =>
  commandGroup("task", "See the tasks of all services", ["muster task ls --state lost"], [ls()]);

const ls = () =>
  taskListCommand("ls", "List tasks", ["muster task ls --state failed", "muster task ls --node host-2 --watch"])
    .alias("list")
    .option("--node <node>", "only those on this node")
    .option("--service <service>", "only those of this service")
    .option("--stack <stack>", "only those of this stack")
    .action(({ state, node, service, stack, ...flags }, self) =>
      printTasks(connect(self), [{ state, node, service, stack }], flags),
    );

export const taskListCommand = (name: string, description: string, examples: string[]) =>
  watchCommand(name, description, examples).option(
    "--state <state>",
    "only those in this state, such as running or lost",
    taskState,
  );

/** Lists the tasks that each filter finds, in turn. */
export function printTasks(client: MusterClient, filters: TaskFilter[], flags: ReportFlags): Promise<void> {
  const read = async () => (await Promise.all(filters.map((filter) => findTasks(client, filter)))).flat();
  return printStatusList(client, TASKS, read, flags);
}

async function findTasks(client: MusterClient, filter: TaskFilter): Promise<Task[]> {
  const tasks = await allPages((page) => client.pageOfTasks({ ...filter, ...page }));
  // A misspelt name must not pass for a service without tasks.
  if (tasks.length === 0 && filter.service !== undefined) await client.getService(filter.service);
  return tasks;
}
