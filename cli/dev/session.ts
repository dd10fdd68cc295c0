import type { MusterClient } from "../../client/index.ts";
import { watch } from "../connection/watch.ts";
import { LiveView } from "../terminal/live.ts";
import { print, warning } from "../terminal/output.ts";
import { acceptNodeCommands } from "./control-socket.ts";
import { EXAMPLE, SETTINGS } from "./example.ts";
import { hasKeyboard, readKeys } from "./keys.ts";
import { DevNode } from "./node.ts";
import { type Snapshot, screen, takeSnapshot, welcome } from "./screen.ts";

interface Session {
  client: MusterClient;
  token: string;
  folder: string;
  nodeCount: number;
  stop: AbortController;
}

/** Fills an empty control plane with nodes and the example, and shows it until `stop` aborts. Ends with the agents stopped. */
export async function runSession({ client, token, folder, nodeCount, stop }: Session): Promise<void> {
  await client.updateCluster(SETTINGS);
  await client.createService(EXAMPLE);
  const { token: joinToken } = await client.createToken({ role: "join", name: "dev" });

  const view = new LiveView(process.stdout);
  let snapshot: Snapshot | undefined;
  const draw = () => {
    if (snapshot && !stop.signal.aborted) view.show(screen(snapshot, nodes, hasKeyboard()));
  };
  const nodes = Array.from(
    { length: nodeCount },
    (_, index) => new DevNode({ name: `node-${index + 1}`, folder, url: client.url, joinToken, onChange: draw }),
  );

  const orders = await acceptNodeCommands(folder, async ({ verb, node: name }) => {
    const node = nodes.find((candidate) => candidate.name === name);
    if (!node) throw new Error(`there is no node "${name}": try ${nodes.map((known) => known.name).join(", ")}`);
    await node[verb]();
  });
  const releaseKeyboard = readKeys({
    onQuit: () => stop.abort(),
    onDigit(digit) {
      const node = nodes[digit - 1];
      void (node?.running ? node.stop() : node?.start());
    },
  });

  try {
    print(welcome(client.url, token));
    await Promise.all(nodes.map((node) => node.start()));
    await watch(client, {
      signal: stop.signal,
      onOutage: (error) => view.show(["", warning(error.message)]),
      async look() {
        snapshot = await takeSnapshot(client);
        draw();
      },
    });
  } finally {
    orders.close();
    releaseKeyboard();
    await Promise.all(nodes.map((node) => node.stop()));
  }
}
