import { type ChildProcess, spawn } from "node:child_process";
import type { Socket } from "node:net";
import type { Target } from "../access.ts";
import { dial, RefusedError } from "../dial.ts";
import type { Engine } from "../engine-api/engine.ts";
import { isVisible } from "./exec.ts";
import { inspect } from "./inspect.ts";
import { findPort } from "./port-address.ts";

/** Connects for each message, and hands the socket over unread. It ends with its channel. */
const HELPER = `process.on("message", ({ id, port }) => {
  const socket = require("node:net").connect({ host: "localhost", port, autoSelectFamily: true }).pause();
  socket.on("connect", () => process.send(id, socket)).on("error", () => process.send(id));
});`;

/** Reaches a container's own loopback, where admin and debug ports mostly listen. Node can't enter a namespace itself. */
class LoopbackDialer {
  readonly #helper: ChildProcess;
  readonly #waiting = new Map<number, (socket?: Socket) => void>();
  #lastId = 0;

  constructor(pid: number, signal: AbortSignal) {
    const command = [`--net=/proc/${pid}/ns/net`, process.execPath, "--eval", HELPER];
    const env = { PATH: process.env.PATH };
    this.#helper = spawn("nsenter", command, { env, signal, stdio: ["ignore", "ignore", "ignore", "ipc"] });
    this.#helper.on("message", (id: number, socket?: Socket) => this.#waiting.get(id)?.(socket));
    for (const event of ["error", "exit"]) {
      this.#helper.on(event, () => {
        for (const answer of this.#waiting.values()) answer();
      });
    }
  }

  async dial(port: number): Promise<Socket> {
    const id = ++this.#lastId;
    const socket = await new Promise<Socket | undefined>((resolve) => {
      this.#waiting.set(id, resolve);
      this.#helper.send({ id, port }, (error) => error && resolve(undefined));
    });
    this.#waiting.delete(id);
    if (!socket) throw new RefusedError(port);
    socket.allowHalfOpen = true;
    return socket.setNoDelay();
  }
}

export function dialerFor(engine: Engine, target: Target, port: number, signal: AbortSignal): () => Promise<Socket> {
  if (!engine.isLocal) throw new Error("forwarding a port needs an engine on the agent's own host");
  let loopback: { pid: number; dialer: LoopbackDialer; retired: AbortController } | undefined;

  // The task may have restarted since the last connection, so its address and its pid are asked for each time.
  return async () => {
    const found = await findPort(engine, target, port);
    try {
      if (found) return await dial(found.host, found.port);
    } catch (error) {
      if (!(error instanceof RefusedError) || target.launch.template.network === "host") throw error;
    }
    const pid = (await inspect(engine, target.id))?.State.Pid;
    if (process.getuid?.() !== 0 || !isVisible(engine, target.id, pid))
      throw new Error(`port ${port} doesn't answer at the task's address, and only root can reach its loopback`);
    if (loopback?.pid !== pid) {
      loopback?.retired.abort();
      const retired = new AbortController();
      loopback = { pid, retired, dialer: new LoopbackDialer(pid, AbortSignal.any([signal, retired.signal])) };
    }
    return loopback.dialer.dial(port);
  };
}
