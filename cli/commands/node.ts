import { commandGroup, readCommand, remoteCommand } from "../command.ts";
import { connect } from "../connection.ts";
import { forEachTarget, UsageError } from "../failure.ts";
import { print } from "../terminal/output.ts";
import { label, oneOf, repeated, verbatim } from "../values.ts";
import { printInspection, printStatusList } from "../views/listing.ts";
import { NODES, TASKS } from "../views/tables.ts";

export const nodeCommands = () =>
  commandGroup(
    "node",
    "See and manage the hosts that have joined",
    ["muster node ls", "muster node update --availability drain host-2"],
    [ls(), ps(), inspect(), update(), rm()],
  );

const ls = () =>
  readCommand("ls", "List nodes", ["muster node ls"])
    .alias("list")
    .action((options, self) => {
      const client = connect(self);
      return printStatusList(client, NODES, client.listNodes(), options);
    });

const ps = () =>
  readCommand("ps", "List the tasks on nodes", ["muster node ps host-2"])
    .argument("[node...]", "default: the whole cluster")
    .action((nodes, options, self) => {
      const client = connect(self);
      const lists = nodes.length > 0 ? nodes.map((node) => client.nodeTasks(node)) : [client.listTasks()];
      const tasks = Promise.all(lists).then((found) => found.flat());
      return printStatusList(client, TASKS, tasks, options);
    });

const inspect = () =>
  readCommand("inspect", "Print all about nodes, as JSON", ["muster node inspect host-2"])
    .argument("<node...>", "by name or id")
    .action((nodes, _options, self) => {
      const client = connect(self);
      return printInspection(nodes, (node) => client.getNode(node));
    });

const update = () =>
  remoteCommand("update", "Change the availability or labels of nodes", [
    "muster node update --availability drain host-2",
    "muster node update --label-add zone=a host-1 host-2",
  ])
    .argument("<node...>", "by name or id")
    .option(
      "--availability <availability>",
      "active, pause (takes no new tasks) or drain (gives up its tasks)",
      oneOf("active", "pause", "drain"),
    )
    .option("--label-add <key=value>", "add or change a label", repeated(label))
    .option("--label-rm <key>", "remove a label", repeated(verbatim))
    .action((nodes, { availability, labelAdd, labelRm }, self) => {
      if (!availability && !labelAdd && !labelRm) {
        throw new UsageError("nothing to change: give --availability, --label-add or --label-rm");
      }
      const client = connect(self);
      const change = { availability, addLabels: labelAdd && Object.fromEntries(labelAdd), removeLabels: labelRm };
      return forEachTarget(nodes, async (node) => {
        await client.updateNode(node, change);
        print([node]);
      });
    });

const rm = () =>
  remoteCommand("rm", "Remove nodes, with their tasks and credentials", ["muster node rm host-2"])
    .alias("remove")
    .argument("<node...>", "by name or id")
    .option("-f, --force", "even one that is up, or is home to a volume")
    .action((nodes, { force }, self) => {
      const client = connect(self);
      return forEachTarget(nodes, async (node) => {
        await client.removeNode(node, { force });
        print([node]);
      });
    });
