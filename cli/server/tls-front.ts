// workerd's direct socket speaks only plain HTTP. This ends TLS and passes bytes on, so long polls and WebSockets
// go through as they are.
import { once } from "node:events";
import { type AddressInfo, connect, type Socket } from "node:net";
import { createServer } from "node:tls";
import { messageOf } from "../system/failure.ts";
import { type Address, formatAddress } from "./address.ts";
import type { Credentials } from "./certificates.ts";

const HANDSHAKE_TIMEOUT_MS = 10_000;
/** A host that loses power closes nothing. */
const KEEP_ALIVE_MS = 60_000;

export interface TlsFront {
  /** With the real port, where 0 was asked for. */
  address: Address;
  /** For new connections. Open ones carry on. */
  replace(credentials: Credentials): void;
  close(): void;
}

export async function startTlsFront(address: Address, { pem }: Credentials, target: Address): Promise<TlsFront> {
  const open = new Set<Socket>();
  const server = createServer({
    ...pem,
    ALPNProtocols: ["http/1.1"],
    handshakeTimeout: HANDSHAKE_TIMEOUT_MS,
    noDelay: true,
    keepAlive: true,
    keepAliveInitialDelay: KEEP_ALIVE_MS,
  });
  server.on("connection", (socket) => open.add(socket.once("close", () => open.delete(socket))));
  server.on("tlsClientError", (_error, socket) => socket.destroy());
  server.on("secureConnection", (outer) => {
    const inner = connect({ ...target, noDelay: true });
    relay(outer, inner);
    relay(inner, outer);
  });

  try {
    await once(server.listen(address), "listening");
  } catch (error) {
    throw listenFailure(formatAddress(address), error);
  }
  // Running out of file descriptors refuses one connection, and must not end the others.
  server.on("error", () => {});
  return {
    address: { host: address.host, port: (server.address() as AddressInfo).port },
    replace: (credentials) => server.setSecureContext(credentials.pem),
    close() {
      server.close();
      for (const socket of open) socket.destroy();
    },
  };
}

function relay(from: Socket, to: Socket): void {
  from.pipe(to);
  // However one side ends, the other is first sent what has been read for it. What it still sends goes nowhere.
  from.on("error", () => {}).on("close", () => to.resume().destroySoon());
}

function listenFailure(where: string, error: unknown): Error {
  const inUse = (error as NodeJS.ErrnoException).code === "EADDRINUSE";
  return new Error(
    inUse
      ? `${where} is in use: stop what listens there, or pick another address with --listen`
      : `can't listen on ${where}: ${messageOf(error)}`,
  );
}
