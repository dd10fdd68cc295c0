import WebSocket from "ws";
import { SOCKET_OPTIONS } from "../../agent/host/socket-options.ts";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { userAgent } from "../../schemas/primitives/version.ts";

const OPEN_MS = 15_000;

export class CliWebSocket extends WebSocket {
  constructor(url: string, protocols: string[]) {
    super(url, protocols, {
      headers: { "user-agent": userAgent("cli") },
      handshakeTimeout: OPEN_MS,
      maxPayload: LIMITS.sessionMessageBytes,
      ...SOCKET_OPTIONS,
    });
  }
}
