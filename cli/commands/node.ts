import type { Node } from "../../schemas/api/node.ts";
import { connect, loginFor } from "../connection/connection.ts";
import { allPages } from "../connection/pages.ts";
import { duration, label, oneOf, repeated, verbatim } from "../flags/readers.ts";
import { DEFAULT_LIFETIME } from "../hosts/add-line.ts";
import { forEachTarget, UsageError } from "../system/failure.ts";
import { note, print, warning } from "../terminal/output.ts";
import { brakeWarning, oldAgentWarning, printInspection, printStatusList } from "../views/listing.ts";
import { NODES } from "../views/tables.ts";
import { awaitDrains, dataWarnings, dnsWarnings } from "../wait/drain.ts";
import { commandGroup, readCommand, remoteCommand, watchCommand } from "./command.ts";
import { printTasks, taskListCommand } from "./task.ts";

export const nodeCommands = () =>
  commandGroup(
    "node",
    "Add hosts, and see and manage those that have joined",
    ["muster node add", "muster node ls", "muster node update --availability drain host-2"],
    [add(), ls(), ps(), inspect(), update(), rm()],
  );

const add = () =>
  remoteCommand("add", "Install or upgrade the agent on hosts, and join them to the cluster", [
    "muster node add root@web-1 root@web-2",
    "muster node add --label zone=a   # prints a line to run on each host",
  ])
    .argument("[host...]", "reached with ssh, as [USER@]HOST or ssh://USER@HOST:PORT; default: print the line to run")
    .option("--name <name>", "the node's name (default: the host's own)")
    .option("--label <key=value>", "a label for constraints", repeated(label))
    .option("--allow-process", "let it run services that have no image, as processes of the host")
    .option("--expires-in <duration>", `how long the line can add hosts (default: ${DEFAULT_LIFETIME})`, duration)
    .option("--public-url <url>", "where hosts reach the control plane, if not where this command does")
    .option("--ca <file>", "a private CA for the host to trust (default: the one in use from NODE_EXTRA_CA_CERTS)")
    .option("--no-ca", "put no CA in the line")
    .action(async (hosts, flags, self) => {
      const { addOverSsh, printAddLine } = await import("../hosts/add.ts");
      await (hosts.length > 0 ? addOverSsh(loginFor(self), hosts, flags) : printAddLine(loginFor(self), flags));
    });

const ls = () =>
  watchCommand("ls", "List nodes", ["muster node ls"])
    .alias("list")
    .action((options, self) => {
      const client = connect(self);
      const read = () => allPages((page) => client.pageOfNodes(page));
      return printStatusList(client, NODES, read, options, (cluster, nodes) => [
        ...brakeWarning(cluster),
        ...oldAgentWarning(nodes),
      ]);
    });

const ps = () =>
  taskListCommand("ps", "List the tasks on nodes", ["muster node ps host-2"])
    .argument("[node...]", "default: the whole cluster")
    .action((nodes, { state, ...flags }, self) =>
      printTasks(connect(self), nodes.length > 0 ? nodes.map((node) => ({ node, state })) : [{ state }], flags),
    );

const inspect = () =>
  readCommand("inspect", "Print all about nodes, as JSON", ["muster node inspect host-2"])
    .argument("<node...>", "by name or id")
    .action((nodes, _options, self) => {
      const client = connect(self);
      return printInspection(nodes, (node) => client.getNode(node));
    });

const update = () =>
  remoteCommand("update", "Change the availability or labels of nodes; a drain is waited for", [
    "muster node update --availability drain host-2",
    "muster node update --availability drain --move-volumes host-2",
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
    .option("--deadline <duration>", "how long a drain lets tasks wait for replacements (default: 5m)", duration)
    .option("--move-volumes", "have the drain move the node's volumes and binds to other nodes")
    .option("-d, --detach", "return at once, without waiting for a drain")
    .option(
      "--timeout <duration>",
      "how long to wait for a drain (default: 5m past its deadline, or its last move)",
      duration,
    )
    .action(async (nodes, { availability, labelAdd, labelRm, deadline, moveVolumes, detach, timeout }, self) => {
      if (moveVolumes && availability !== "drain")
        throw new UsageError("--move-volumes goes with --availability drain");
      if (deadline && availability !== "drain") throw new UsageError("--deadline goes with --availability drain");
      if (!availability && !labelAdd && !labelRm) {
        throw new UsageError("nothing to change: give --availability, --label-add or --label-rm");
      }
      const client = connect(self);
      const addLabels = labelAdd && Object.fromEntries(labelAdd);
      const change = { availability, drainDeadline: deadline, moveVolumes, addLabels, removeLabels: labelRm };
      const changed: Node[] = [];
      await forEachTarget(nodes, async (node) => {
        changed.push(await client.updateNode(node, change));
        print([node]);
      });
      if (availability !== "drain") return;
      note(...changed.flatMap(dataWarnings), ...changed.flatMap(dnsWarnings));
      if (!detach) await awaitDrains(client, changed, timeout);
    });

const rm = () =>
  remoteCommand("rm", "Remove nodes, with their tasks and credentials", ["muster node rm host-2"])
    .alias("remove")
    .argument("<node...>", "by name or id")
    .option("-f, --force", "even one that is up, or is home to a volume")
    .action((nodes, { force }, self) => {
      const client = connect(self);
      return forEachTarget(nodes, async (node) => {
        const volumes = force ? await client.listVolumes({ node: (await client.getNode(node)).name }) : [];
        await client.removeNode(node, { force });
        print([node]);
        const lost = volumes.filter(({ services, orphan }) => services.length > 0 && !orphan);
        note(
          ...lost.map(({ name, path, services }) =>
            warning(`${services.join(", ")} may now start without ${path ?? `volume ${name}`}`),
          ),
        );
      });
    });
