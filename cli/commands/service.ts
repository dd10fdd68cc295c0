import { commandGroup, readCommand, remoteCommand } from "../command.ts";
import { connect } from "../connection.ts";
import { forEachTarget } from "../failure.ts";
import { note, print, warning } from "../terminal/output.ts";
import { brakeWarning, nodeWarning, printInspection, printList, printStatusList } from "../views/listing.ts";
import { EXPLANATION, SERVICES, TASKS } from "../views/tables.ts";
import { create, restart, scale, update } from "./service-changes.ts";

export const serviceCommands = () =>
  commandGroup(
    "service",
    "Run services, and see how they are doing",
    ["muster service create --name web --replicas 3 nginx", "muster service ls", "muster service explain web"],
    [create(), ls(), ps(), inspect(), explain(), update(), scale(), restart(), rm()],
  );

const ls = () =>
  readCommand("ls", "List services", ["muster service ls", "muster service ls --json"])
    .alias("list")
    .action((options, self) => {
      const client = connect(self);
      return printStatusList(client, SERVICES, client.listServices(), options, (cluster) => [
        ...nodeWarning(cluster),
        ...brakeWarning(cluster),
      ]);
    });

const ps = () =>
  readCommand("ps", "List the tasks of services", ["muster service ps web"])
    .argument("[service...]", "default: all")
    .action((names, options, self) => {
      const client = connect(self);
      const lists = names.length > 0 ? names.map((name) => client.serviceTasks(name)) : [client.listTasks()];
      const tasks = Promise.all(lists).then((found) => found.flat());
      return printStatusList(client, TASKS, tasks, options);
    });

const inspect = () =>
  readCommand("inspect", "Print all about services, as JSON", ["muster service inspect web"])
    .argument("<service...>")
    .action((names, _options, self) => {
      const client = connect(self);
      return printInspection(names, (name) => client.getService(name));
    });

const explain = () =>
  readCommand("explain", "Say for every node why a service is or isn't on it", ["muster service explain web"])
    .argument("<service>")
    .action(async (name, options, self) => {
      const rows = await connect(self).explainService(name);
      printList(EXPLANATION, rows, options);
      if (rows.length === 0) note(warning('the cluster has no nodes: see "muster agent --help"'));
    });

const rm = () =>
  remoteCommand("rm", "Remove services and stop their tasks; volumes stay", ["muster service rm web"])
    .alias("remove")
    .argument("<service...>")
    .action((names, _options, self) => {
      const client = connect(self);
      return forEachTarget(names, async (name) => {
        await client.removeService(name);
        print([name]);
      });
    });
