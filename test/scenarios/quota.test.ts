import { describe, expect, it, vi } from "vitest";
import { Cluster } from "../../worker/cluster/cluster.ts";
import { aWorld, deploy } from "./world.ts";

async function onCloudflare(plan, settings = {}) {
  const world = await aWorld([..."abc"], settings);
  world.controlPlane.plan = plan;
  world.controlPlane.redeploy();
  world.time.afterStep = () => {};
  await deploy(world, { name: "web", mode: "global" });
  return world;
}

/** Returns the requests that Cloudflare would have billed meanwhile. */
async function poll(world, { readers, everyMs, minutes }) {
  const { controlPlane, time } = world;
  const [pings, syncs, reads] = ["ping", "receive", "call"].map((method) => vi.spyOn(controlPlane, method).mockClear());
  const alarms = vi.spyOn(Cluster.prototype, "alarm").mockClear();
  for (let ms = 0; ms < minutes * 60_000; ms += everyMs) {
    for (let reader = 0; reader < readers; reader++) world.call("discoverForTraefik", {});
    await time.run(everyMs);
  }
  const requests = syncs.mock.calls.length + reads.mock.calls.length + alarms.mock.calls.length;
  return requests + pings.mock.calls.length / 20;
}

const quotaWarnings = (world) => world.call("getStatus").warnings.filter(({ kind }) => kind === "quota");

describe("the forecast", () => {
  it.each([
    ["no reader", { readers: 0, everyMs: 60_000 }, {}],
    ["three proxies", { readers: 3, everyMs: 1_000 }, {}],
    ["nodes that poll", { readers: 0, everyMs: 60_000 }, { polling: true }],
    ["a reader between whose requests the object hibernates", { readers: 1, everyMs: 15_000 }, { downAfter: "10m" }],
  ])("is close to the bill with %s", async (_, readers, settings) => {
    const world = await onCloudflare("paid", settings);
    await world.advance("1m");
    const before = world.call("getStatus").forecast.requestsToday;
    const billed = await poll(world, { ...readers, minutes: 20 });
    const { requestsPerDay, requestsToday } = world.call("getStatus").forecast;
    expect(Math.abs(requestsPerDay / (billed * 72) - 1)).toBeLessThan(0.15);
    expect(Math.abs(requestsToday - before - billed)).toBeLessThan(100 + billed / 10);
    expect(quotaWarnings(world)).toEqual([]);
  });
});

describe("on the free plan", () => {
  it("three proxies are warned of, logged and alerted once, hours before they spend the quota", async () => {
    const world = await onCloudflare("free");
    world.call("createWebhook", { name: "chat", origin: "https://chat.example", sealedTarget: "target" });
    await poll(world, { readers: 3, everyMs: 1_000, minutes: 8 });
    world.controlPlane.redeploy();
    await poll(world, { readers: 3, everyMs: 1_000, minutes: 2 });
    const message = expect.stringMatching(/^today's requests on .* will be used up at about 08:[34]\d UTC$/);
    expect([quotaWarnings(world), world.events("cluster.quota")]).toMatchObject([[{ message }], [{ message }]]);
    expect(world.controlPlane.receiver.messages).toMatchObject([{ alerts: [{ type: "quota.low" }] }]);
    await world.advance("3m");
    expect(quotaWarnings(world)).toEqual([]);
  });

  it("a few busy minutes are counted, and not taken for the pace", async () => {
    const world = await onCloudflare("free");
    await world.advance("10m");
    await poll(world, { readers: 10, everyMs: 1_000, minutes: 3 });
    expect(world.call("getStatus").forecast.requestsToday).toBeGreaterThan(1_800);
    expect([quotaWarnings(world), world.events("cluster.quota")]).toEqual([[], []]);
  });
});
