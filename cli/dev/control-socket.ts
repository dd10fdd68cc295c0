// How `muster dev stop` and `start` reach the running `muster dev`: one message each way, on a socket in its folder.
import { once } from "node:events";
import { connect, createServer, type Server, type Socket } from "node:net";
import { join } from "node:path";
import { messageOf } from "../system/failure.ts";
import { fieldsOf } from "../system/files.ts";

export interface NodeCommand {
  verb: "stop" | "start";
  node: string;
}

const socketPath = (folder: string) => join(folder, "orders.sock");

export async function sendNodeCommand(folder: string, nodeCommand: NodeCommand): Promise<void> {
  const { error } = await receive(connect(socketPath(folder)).end(JSON.stringify(nodeCommand)));
  if (typeof error === "string") throw new Error(error);
}

export async function acceptNodeCommands(
  folder: string,
  obey: (nodeCommand: NodeCommand) => Promise<void>,
): Promise<Server> {
  const server = createServer({ allowHalfOpen: true }, async (socket) => {
    socket.on("error", () => {});
    try {
      const { verb, node } = await receive(socket);
      if (verb !== "stop" && verb !== "start")
        throw new Error('the running "muster dev" can only stop and start nodes');
      await obey({ verb, node: String(node) });
      socket.end("{}");
    } catch (error) {
      socket.end(JSON.stringify({ error: messageOf(error) }));
    }
  });
  await once(server.listen(socketPath(folder)), "listening");
  return server;
}

async function receive(socket: Socket): Promise<Record<string, unknown>> {
  const chunks: Buffer[] = [];
  socket.on("data", (chunk) => chunks.push(chunk));
  await once(socket, "end");
  return fieldsOf(Buffer.concat(chunks).toString());
}
