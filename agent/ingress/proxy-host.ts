import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import type { Order, OrderResult } from "../../schemas/protocol/ingress.ts";
import { type Log, messageOf } from "../platform/platform.ts";
import { CHALLENGE_PATH, type ProxyHost } from "./proxy-feed.ts";

/** The real world, as a proxy's agent sees it. */
export class LocalProxyHost implements ProxyHost {
  #server: { listener: Server; url: Promise<string> } | undefined;
  #thumbprint = "";

  constructor(
    readonly write: ProxyHost["write"],
    private readonly log: Log,
  ) {}

  /** The answer to a challenge is its token and the account's thumbprint, so no node need be told of an order. */
  answerChallenges(thumbprint: string): Promise<string> {
    this.#thumbprint = thumbprint;
    if (this.#server) return this.#server.url;
    this.#reusePorts();
    const listener = createServer(({ url = "" }, response) => {
      const token = url.slice(CHALLENGE_PATH.length);
      const isChallenge = url.startsWith(CHALLENGE_PATH) && /^[\w-]{1,256}$/.test(token);
      response.writeHead(isChallenge ? 200 : 404, {
        "content-type": "text/plain",
        "x-content-type-options": "nosniff",
      });
      response.end(isChallenge ? `${token}.${this.#thumbprint}` : "");
    }).listen(0, "127.0.0.1");
    const url = once(listener, "listening").then(() => `http://127.0.0.1:${(listener.address() as AddressInfo).port}`);
    this.#server = { listener, url };
    return url;
  }

  async fulfil(order: Order, signal: AbortSignal): Promise<OrderResult> {
    return (await import("./order.ts")).fulfil(order, signal);
  }

  close(): void {
    this.#server?.listener.close().closeAllConnections();
    this.#server = undefined;
  }

  /** The proxy opens a connection for each request, and each would otherwise hold its port for a minute after. */
  #reusePorts(): void {
    try {
      writeFileSync("/proc/sys/net/ipv4/tcp_tw_reuse", "1");
    } catch (error) {
      const limit = "the proxy can send a task about 470 requests a second";
      this.log("warn", `${limit}, until net.ipv4.tcp_tw_reuse is set to 1: ${messageOf(error)}`);
    }
  }
}
