import http from "node:http";
import { text } from "node:stream/consumers";
import type { Fetch } from "../../client/http.ts";
import { learnTime } from "./clock.ts";

// Servers drop a connection that has idled for some five seconds, and a request sent just then would fail.
const POOLING = { keepAlive: true, timeout: 2_000 };
const pools = new Map<string, http.Agent>();

/** Node's own fetch compiles an HTTP parser on first use, which takes longer than all the rest of a command. */
export const lightFetch: Fetch = async (url, { method, headers, body, signal }) => {
  const { request, Agent } = url.protocol === "https:" ? await import("node:https") : http;
  const agent = pools.get(url.protocol) ?? new Agent(POOLING);
  pools.set(url.protocol, agent);
  return new Promise((resolve, reject) => {
    request(url, { method, headers, signal, agent })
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
