import type { Stack } from "../../schemas/api/stack.ts";
import { connect } from "../connection/connection.ts";
import { forEachTarget } from "../system/failure.ts";
import { print } from "../terminal/output.ts";
import type { Columns } from "../terminal/table.ts";
import { printStatusList } from "../views/listing.ts";
import { commandGroup, remoteCommand, watchCommand } from "./command.ts";
import { printTasks, taskListCommand } from "./task.ts";

const STACKS: Columns<Stack> = {
  NAME: ({ name }) => name,
  SERVICES: ({ services }) => `${services.length}`,
  TASKS: ({ running, desired }) => `${running}/${desired}`,
};

export const stackCommands = () =>
  commandGroup(
    "stack",
    "See and remove the services that were applied together",
    ["muster stack ls", "muster stack ps shop"],
    [ls(), ps(), rm()],
  );

const ls = () =>
  watchCommand("ls", "List stacks", ["muster stack ls"])
    .alias("list")
    .action((options, self) => {
      const client = connect(self);
      return printStatusList(client, STACKS, () => client.listStacks(), options);
    });

const ps = () =>
  taskListCommand("ps", "List the tasks of a stack", ["muster stack ps shop"])
    .argument("<stack>")
    .action(async (stack, { state, ...flags }, self) => {
      const client = connect(self);
      const stacks = await client.listStacks();
      if (!stacks.some(({ name }) => name === stack))
        throw new Error(`no stack is named ${stack}: see "muster stack ls"`);
      await printTasks(client, [{ stack, state }], flags);
    });

const rm = () =>
  remoteCommand("rm", "Remove stacks with their services, secrets and configs; volumes stay", ["muster stack rm shop"])
    .alias("remove")
    .argument("<stack...>")
    .action((names, _options, self) => {
      const client = connect(self);
      return forEachTarget(names, async (name) => {
        await client.removeStack(name);
        print([name]);
      });
    });
