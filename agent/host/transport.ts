import http from "node:http";
import { userAgent } from "../../schemas/primitives/version.ts";
import type { Request, Transport } from "../platform/platform.ts";
import { explainFailure } from "./connection-errors.ts";
import { proxyFor } from "./proxy.ts";
import { retryAfterMsOf } from "./retry-after.ts";
import { openSocket } from "./socket.ts";

/** Far above any node's assignments, and a bound on what a wrong URL can make the agent hold. */
const MAX_ANSWER_BYTES = 32 * 2 ** 20;

type Answer = ReturnType<Transport["post"]>;

/** node:http rather than fetch, which would add 10 MB to every agent. */
export class HttpTransport implements Transport {
  /** This host's end of the last connection: the address by which the control plane's network knows it. */
  localAddress: string | undefined;
  readonly #open = new Set<http.ClientRequest>();

  readonly connect = openSocket;

  post(request: Request): Answer {
    return this.#send("POST", request);
  }

  get(request: Omit<Request, "body">): Answer {
    return this.#send("GET", { ...request, body: undefined });
  }

  async #send(method: string, { url, token, body, timeoutMs, newConnection }: Request): Answer {
    const agent = (await proxyFor(url)) ?? (newConnection ? false : undefined);
    const { request } = url.startsWith("https:") ? await import("node:https") : http;
    const headers = {
      authorization: `Bearer ${token}`,
      "content-type": "application/json",
      "user-agent": userAgent("agent"),
    };
    return new Promise((resolve, reject) => {
      const outgoing = request(url, { method, headers, agent, timeout: timeoutMs }, (response) => {
        this.localAddress = response.socket.localAddress ?? this.localAddress;
        const chunks: Buffer[] = [];
        let bytes = 0;
        response.on("data", (chunk: Buffer) => {
          chunks.push(chunk);
          bytes += chunk.length;
          if (bytes > MAX_ANSWER_BYTES) outgoing.destroy(new Error(`its answer is over ${MAX_ANSWER_BYTES} bytes`));
        });
        response.on("error", reject);
        response.on("end", () => {
          const retryAfterMs = retryAfterMsOf(response.headers);
          resolve({ status: response.statusCode ?? 0, text: Buffer.concat(chunks).toString(), retryAfterMs });
        });
      });
      this.#open.add(outgoing);
      outgoing.on("close", () => this.#open.delete(outgoing));
      outgoing.on("timeout", () => outgoing.destroy(new Error("it didn't answer in time")));
      outgoing.on("error", (error) => reject(new Error(explainFailure(error))));
      outgoing.end(JSON.stringify(body));
    });
  }

  close(): void {
    for (const outgoing of this.#open) outgoing.destroy(new Error("the agent is stopping"));
  }
}
