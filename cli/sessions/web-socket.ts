import WebSocket from "ws";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { userAgent } from "../../schemas/primitives/version.ts";

const OPEN_MS = 15_000;

export class CliWebSocket extends WebSocket {
  constructor(url: string, protocols: string[]) {
    super(url, protocols, {
      headers: { "user-agent": userAgent("cli") },
      handshakeTimeout: OPEN_MS,
      maxPayload: LIMITS.sessionMessageBytes,
      perMessageDeflate: false,
      // As for the agent's sockets, in agent/host/socket.ts.
      ...{ closeTimeout: 0 },
    });
  }
}
