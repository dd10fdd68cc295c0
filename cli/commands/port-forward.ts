import { once } from "node:events";
import { type AddressInfo, createServer, type Server } from "node:net";
import { splice } from "../../agent/host/splice.ts";
import { type Forward, StreamReset } from "../../client/index.ts";
import { expected, type Reader } from "../flags/readers.ts";
import { connectForSessions, describeTask } from "../sessions/connect.ts";
import { messageOf } from "../system/failure.ts";
import { listenForStop } from "../system/stop-signals.ts";
import { note, print, warning } from "../terminal/output.ts";
import { sessionCommand, TARGET_HELP } from "./command.ts";

const HOST = "127.0.0.1";

const portPair: Reader<{ local: number; remote: number }> = (text) => {
  const [, given, wanted = ""] = /^(?:(\d*):)?(\d+)$/.exec(text) ?? [];
  const [local, remote] = [Number(given ?? wanted), Number(wanted)];
  const isValid = remote >= 1 && Math.max(local, remote) <= 65_535;
  return isValid ? { local, remote } : expected("PORT or LOCAL:PORT, each up to 65535");
};

export const portForwardCommand = () =>
  sessionCommand("port-forward", "Reach a task's port from this machine, published or not", [
    "muster port-forward db 5432",
    "muster port-forward web.2 8080:80",
  ])
    .argument("<target>", TARGET_HELP)
    .argument("<ports>", "[LOCAL:]PORT. It listens on 127.0.0.1, and with a LOCAL of 0 on any free port", portPair)
    .action(async (target, { local, remote }, { idleTimeout }, self) => {
      const { sessions } = await connectForSessions(self);
      const { signal } = listenForStop();
      const server = createServer({ allowHalfOpen: true, noDelay: true, pauseOnConnect: true });
      const opening = listen(server, local).then(() => sessions.forward(target, remote, { idleTimeout, signal }));
      // A connection that comes before the session is open waits for it.
      server.on("connection", (socket) => {
        socket.on("error", () => {});
        opening
          .then((forward) => splice(socket, forward.connect()))
          .catch(warnOfReset)
          .finally(() => socket.destroy());
      });
      let forward: Forward | undefined;
      try {
        forward = await opening;
        const { port } = server.address() as AddressInfo;
        print([`Forwarding ${HOST}:${port} to port ${remote} of ${describeTask(forward.task)}. Ctrl-C ends it.`]);
        throw await forward.ended;
      } catch (error) {
        if (!signal.aborted) throw error;
      } finally {
        server.close();
        await forward?.close();
      }
    });

async function listen(server: Server, port: number): Promise<void> {
  try {
    await once(server.listen(port, HOST), "listening");
  } catch (error) {
    const why = (error as NodeJS.ErrnoException).code === "EADDRINUSE" ? "it is in use" : messageOf(error);
    throw new Error(`can't listen on ${HOST}:${port}: ${why}. Choose another with LOCAL:PORT`);
  }
}

/** A connection that either program broke off is their own business. */
function warnOfReset(error: unknown): void {
  if (error instanceof StreamReset && error.message) note(warning(`a connection failed: ${error.message}`));
}
