import { describe, expect, it } from "vitest";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { aCluster } from "../client.fixture.ts";

async function aReading() {
  const cluster = await aCluster({ downAfter: "1h" });
  const [a, b] = [await cluster.join("a"), await cluster.join("b")];
  await cluster.deploy({ name: "web", constraints: ["node.name==a"] });
  await a.runEverything();
  const held = a.sync();
  const { id } = (await cluster.api("POST", "/services/web/logs", { body: { tail: 5 } })).body;
  expect((await held).body.logs.requests).toEqual([{ id, service: "web", tail: 5 }]);
  const send = async ({ token }, sequence, texts, fields = {}) => {
    const lines = texts.map((text) => ({ time: "2030-01-01T00:00:00.000000000Z", slot: "1", stream: "stdout", text }));
    return (await cluster.api("POST", `/logs/${id}`, { token, body: { sequence, lines, ...fields } })).body.status;
  };
  return { cluster, a, b, id, send, read: (cursor) => cluster.get(`/logs/${id}?cursor=${cursor}`) };
}

describe("logs", () => {
  it("come once each, though a batch is repeated or a page is lost, and only from nodes that were asked", async () => {
    const { a, b, send, read } = await aReading();
    expect([await send(a, 1, ["one"]), await send(a, 1, ["one"]), await send(b, 1, ["forged"])]).toEqual([
      "accepted",
      "accepted",
      "closed",
    ]);
    const page = await read(0);
    expect(page).toMatchObject({ lines: [{ node: "a", text: "one" }], caughtUp: false });
    expect(await read(0)).toEqual(page);
    await send(a, 2, ["two"], { caughtUp: true });
    expect(await read(page.cursor)).toMatchObject({ lines: [{ text: "two" }], caughtUp: true, missing: [] });
  });

  it("make a flooding agent wait for a slow reader, and write nothing", async () => {
    const { cluster, a, id, send, read } = await aReading();
    const before = await cluster.get("/changes");
    const flood = Array(4).fill("x".repeat(LIMITS.logLineLength));
    let sequence = 1;
    while (sequence < 100 && (await send(a, sequence, flood)) === "accepted") sequence += 1;
    expect(sequence).toBe(5);
    const waiting = read((await read(0)).cursor);
    await expect.poll(() => send(a, sequence, flood)).toBe("accepted");
    expect((await waiting).lines).toHaveLength(4);
    await cluster.api("DELETE", `/logs/${id}`);
    expect([await send(a, 9, []), await cluster.get("/changes")]).toEqual(["closed", before]);
  });
});
