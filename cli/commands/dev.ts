import { runningDev } from "../connection/dev-record.ts";
import { sendNodeCommand } from "../dev/control-socket.ts";
import { count, expected } from "../flags/readers.ts";
import { readAddress } from "../server/address.ts";
import { note } from "../terminal/output.ts";
import { command } from "./command.ts";

/** Each node is a process of its own, of some 60 MB. */
const MAX_NODES = 50;

export const devCommand = () =>
  command("dev", "Try Muster: a throwaway cluster on this machine", ["muster dev", "muster dev stop node-2"])
    .option("--nodes <count>", "how many nodes to start", nodeCount, 3)
    .option("--listen <host:port>", "default: 127.0.0.1:8787, or a free port if that is taken", readAddress)
    .addCommand(nodeCommand("stop", "Stop a node's agent, as if its host were cut off", "is stopped"))
    .addCommand(nodeCommand("start", "Bring a stopped node back", "is started"))
    .addCommand(clean(), { hidden: true })
    .action(async ({ nodes, listen }) => {
      const { runDev } = await import("../dev/run.ts");
      await runDev(nodes, listen);
    });

const nodeCommand = (verb: "stop" | "start", description: string, outcome: string) =>
  command(verb, description, [`muster dev ${verb} node-2`])
    .argument("<node>")
    .action(async (node) => {
      const dev = runningDev();
      if (!dev) throw new Error('"muster dev" isn\'t running');
      await sendNodeCommand(dev.folder, { verb, node });
      note(`${node} ${outcome}.`);
    });

const clean = () =>
  command("clean", 'Remove what a killed "muster dev" left behind', ["muster dev clean"]).action(async () => {
    const { cleanUpAbandoned } = await import("../dev/clean-up.ts");
    await cleanUpAbandoned();
  });

function nodeCount(text: string): number {
  const nodes = count(text);
  return nodes >= 1 && nodes <= MAX_NODES ? nodes : expected(`a number from 1 to ${MAX_NODES}`);
}
