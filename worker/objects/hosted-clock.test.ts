import { expect, it } from "vitest";
import { clampClock, onCloudflare } from "./hosted.fixture.ts";

it("marks no node down for a freeze, though a late timer is shown the time at which it was due", async () => {
  const hosted = await onCloudflare();
  clampClock(hosted);
  await hosted.client().createCluster({ name: "frozen", downAfter: "6s" });
  const client = hosted.client("frozen");
  const { token } = await client.createToken({ role: "join" });
  await hosted.post("/v1/clusters/frozen/join", token, { name: "a", joinKey: "a".repeat(32) });

  hosted.frozenMs = 60_000;
  // Until the timer of a heartbeat has fired, and any that were set in its past.
  await scheduler.wait(2_500);
  expect(await client.listEvents({ type: "node" })).toMatchObject([{ type: "node.joined" }]);
});
