import { once } from "node:events";
import { createServer } from "node:http";
import { expect, it, onTestFinished } from "vitest";
import { HttpTransport } from "./transport.ts";

it("keeps its connection, but opens a new one for a request that asks for that", async () => {
  const server = createServer((request, response) => response.end(`${request.socket.remotePort}`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const transport = new HttpTransport();
  const request = { url: `http://127.0.0.1:${server.address().port}`, token: "secret", body: {}, timeoutMs: 30_000 };
  const port = async (newConnection) => (await transport.post({ ...request, newConnection })).text;

  const kept = await port(false);
  expect(await port(false)).toBe(kept);
  expect(await port(true)).not.toBe(kept);
});
