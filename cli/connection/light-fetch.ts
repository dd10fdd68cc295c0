import http from "node:http";
import { text } from "node:stream/consumers";
import type { Fetch } from "../../client/http.ts";
import { userAgent } from "../../schemas/primitives/version.ts";
import { learnTime } from "./clock.ts";

const IDLE_MS = 2_000;
const pools = new Map<string, http.Agent>();

/** Node's own fetch compiles an HTTP parser on first use, which takes longer than all the rest of a command. */
export const lightFetch: Fetch = async (url, { method, headers, body, signal }) => {
  const { request, Agent } = url.protocol === "https:" ? await import("node:https") : http;
  // The header isn't enough: Node keeps the connection unless the answer says "close" too, and workerd's doesn't.
  const keepAlive = headers.connection !== "close";
  const kind = `${url.protocol}${keepAlive}`;
  const agent = pools.get(kind) ?? new Agent({ keepAlive, timeout: IDLE_MS });
  pools.set(kind, agent);
  return new Promise((resolve, reject) => {
    request(url, { method, headers: { ...headers, "user-agent": userAgent("cli") }, signal, agent })
      .on("response", (response) => {
        learnTime(response.headers.date);
        resolve({
          status: response.statusCode ?? 0,
          text: () => text(response),
          headers: { get: (name) => response.headers[name]?.toString() ?? null },
        });
      })
      .on("error", reject)
      .end(body ?? undefined);
  });
};
