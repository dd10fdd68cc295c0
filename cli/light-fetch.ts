import http from "node:http";
import https from "node:https";
import { text } from "node:stream/consumers";
import type { Fetch } from "../client/http.ts";

// Servers drop a connection that has idled for some five seconds, and a request sent just then would fail.
const pooling = { keepAlive: true, timeout: 2_000 };
const plain = { request: http.request, agent: new http.Agent(pooling) };
const secure = { request: https.request, agent: new https.Agent(pooling) };

/** Node's own fetch compiles an HTTP parser on first use, which takes longer than all the rest of a command. */
export const lightFetch: Fetch = (url, { method, headers, body, signal }) =>
  new Promise((resolve, reject) => {
    const { request, agent } = url.protocol === "https:" ? secure : plain;
    request(url, { method, headers, signal, agent })
      .on("response", (response) =>
        resolve({
          status: response.statusCode ?? 0,
          text: () => text(response),
          headers: { get: (name) => response.headers[name]?.toString() ?? null },
        }),
      )
      .on("error", reject)
      .end(body ?? undefined);
  });
