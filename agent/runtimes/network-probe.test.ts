import { once } from "node:events";
import { createServer } from "node:http";
import { expect, it, onTestFinished } from "vitest";
import { LOOPBACK, probeNetwork } from "./network-probe.ts";

/** Answers with the status that the path names, if it is told who asks. */
async function serve() {
  const server = createServer(({ url, headers }, response) => {
    if (url === "/hang") return;
    response.writeHead(headers.host === "probe" ? Number(url.slice(1)) : 400).write("a body that never ends");
  });
  await once(server.listen(0, LOOPBACK), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  const { port } = server.address();
  const get = (path, timeoutMs = 10_000) =>
    probeNetwork(LOOPBACK, { kind: "http", port, path, secure: false, headers: { host: "probe" } }, timeoutMs);
  return { port, close, get };
}

it.each([
  [200, true],
  [302, true],
  [404, false],
  [503, false],
])("takes HTTP %i for healthy: %s", async (status, passed) => {
  const { get } = await serve();
  expect(await get(`/${status}`)).toEqual({ passed, output: `GET /${status} answered HTTP ${status}` });
});

it("gives up at its timeout", async () => {
  const { get } = await serve();
  expect(await get("/hang", 100)).toEqual({ passed: false, output: "no answer within 100ms" });
});

it("passes a TCP check only while something listens", async () => {
  const { port, close } = await serve();
  const probe = () => probeNetwork(LOOPBACK, { kind: "tcp", port }, 10_000);
  expect(await probe()).toMatchObject({ passed: true });
  close();
  expect(await probe()).toEqual({ passed: false, output: `nothing listens on port ${port}` });
});
