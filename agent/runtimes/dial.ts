import { once } from "node:events";
import { connect, type Socket } from "node:net";

const CONNECT_MS = 10_000;

export class RefusedError extends Error {
  constructor(port: number) {
    super(`nothing listens on port ${port}`);
  }
}

/** A connection whose two directions end separately. */
export async function dial(host: string, port: number): Promise<Socket> {
  const socket = connect({ host, port, allowHalfOpen: true, noDelay: true, autoSelectFamily: true });
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(CONNECT_MS) });
    return socket;
  } catch (error) {
    socket.destroy();
    const { code, name } = error as NodeJS.ErrnoException;
    if (code === "ECONNREFUSED") throw new RefusedError(port);
    throw name === "AbortError" ? new Error(`port ${port} doesn't answer`) : error;
  }
}
