import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { MusterClient } from "../../client/index.ts";
import { lightFetch } from "./light-fetch.ts";

/** Like workerd, it never says that it will close a connection. */
async function aServer(headers: Record<string, string>) {
  const connections = new Set<Socket>();
  const server = createServer((request, response) => {
    connections.add(request.socket);
    response.writeHead(200, { ...headers, connection: "keep-alive" }).end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, connections };
}

describe.each([
  ["the CLI's fetch", lightFetch],
  ["Node's fetch", undefined],
])("a client with %s", (_name, fetch) => {
  async function connectionsForFiveRequests(headers: Record<string, string>): Promise<number> {
    const { url, connections } = await aServer(headers);
    const client = new MusterClient({ url, token: "secret", fetch });
    for (let sent = 0; sent < 5; sent++) {
      await client.identity();
      // A connection is back in its pool only after its answer has been read.
      await nextTurn();
    }
    return connections.size;
  }

  it("uses no connection twice, since workerd may be closing it", async () => {
    expect(await connectionsForFiveRequests({})).toBe(5);
  });

  it("keeps connections once it has heard from Cloudflare's edge", async () => {
    expect(await connectionsForFiveRequests({ "cf-ray": "8f1c2d3e4a5b6c7d-AMS" })).toBeLessThan(5);
  });
});
