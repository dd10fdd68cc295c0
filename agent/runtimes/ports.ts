import { createSocket, type SocketType } from "node:dgram";
import { once } from "node:events";
import { createServer } from "node:net";
import { type Launch, PortInUseError } from "./runtime.ts";

/** A template's ports, each with the host port that this task was given for it. */
export function portsOf({ template, hostPorts }: Launch) {
  return (template.ports ?? []).map((port, index) => {
    const hostPort = hostPorts[index];
    if (hostPort === undefined) throw new Error(`the task has no host port for ports[${index}]`);
    return { ...port, hostPort };
  });
}

export const portInUse = (port: number) => new PortInUseError(port, `port ${port} is in use by another program`);

/** A program on the host's network binds its own ports, and would only crash over a taken one, without saying why. */
export async function requireFreePorts(launch: Launch): Promise<void> {
  for (const { hostPort, protocol } of portsOf(launch)) {
    const inUse =
      protocol === "tcp"
        ? await isInUse(bindTcp(hostPort))
        : (await isInUse(bindUdp("udp4", hostPort))) || (await isInUse(bindUdp("udp6", hostPort)));
    if (inUse) throw portInUse(hostPort);
  }
}

// Any other failure says nothing about the task, which may have privileges that the agent lacks.
const isInUse = (probe: Promise<void>) =>
  probe.then(
    () => false,
    (error: NodeJS.ErrnoException) => error.code === "EADDRINUSE",
  );

async function bindTcp(port: number): Promise<void> {
  const server = createServer((connection) => connection.destroy()).listen(port);
  await once(server, "listening");
  await once(server.close(), "close");
}

async function bindUdp(type: SocketType, port: number): Promise<void> {
  const socket = createSocket(type);
  const listening = once(socket, "listening");
  try {
    socket.bind(port);
    await listening;
  } finally {
    await once(socket.close(), "close");
  }
}
