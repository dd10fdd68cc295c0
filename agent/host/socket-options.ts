import type { ClientOptions } from "ws";

/** For every WebSocket that the agent or the CLI opens. */
export const SOCKET_OPTIONS: ClientOptions = {
  perMessageDeflate: false,
  // Masking keeps a web page's bytes from fooling a cache that reads plain HTTP. Ours travel in TLS, and masking them
  // in JavaScript would take most of a transfer's time. With a key of zeros, ws skips it.
  generateMask: (mask) => void mask.fill(0),
  // workerd may keep the connection for ten seconds after its close frame. The option is missing from ws's types.
  ...{ closeTimeout: 0 },
};
