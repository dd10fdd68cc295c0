import { describe, expect, it } from "vitest";
import { allowForLateNews, aWorld, deploy, states } from "./world.ts";

// That no two copies ever run is checked at every step of every scenario.
async function aFencedService(fields = {}) {
  const world = await aWorld(["a", "b"], { pruneAfter: "5s" });
  await deploy(world, { name: "db", image: "stubborn:1", fenceAfter: "30s", stopGracePeriod: "5m", ...fields });
  expect(world.runningOn()).toEqual(["a"]);
  return { world, a: world.host("a") };
}

describe("a fenced service", () => {
  it.each([
    { outward: true, inward: true },
    { outward: false, inward: true },
    { outward: true, inward: false },
  ])("is dead on a cut-off node by the end of its lease: %o", async (cut) => {
    const { world, a } = await aFencedService();
    a.cut(cut);
    await world.advance("30s");
    expect(world.runningOn()).toEqual([]);
  });

  it("is replaced only after the lease, though its task was pruned long before", async () => {
    const { world, a } = await aFencedService();
    a.cut();
    await world.advance("20s");
    expect(world.tasks()).toMatchObject([
      { node: "b", state: "pending", reason: expect.stringContaining("lease to end") },
    ]);
    await world.advance("25s");
    await allowForLateNews(world);
    expect(world.runningOn()).toEqual(["b"]);
  });

  const reasonsToMove = {
    "its node is removed": (world) => world.removeNode("a", { force: true }),
    "its node is drained": (world) => world.call("updateNode", { node: "a", availability: "drain" }),
    "it is removed and created again": (world) => {
      const spec = world.acknowledged.specs.get("db");
      world.removeService("db");
      world.apply({ ...spec, constraints: ["node.name==b"] });
    },
  };
  it.each(Object.entries(reasonsToMove))("waits for the lease when %s while cut off", async (_, move) => {
    const { world, a } = await aFencedService();
    a.cut();
    move(world);
    await world.advance("20s");
    expect(world.runningOn()).toEqual(["a"]);
    await world.advance("16s");
    await allowForLateNews(world);
    expect(world.runningOn()).toEqual(["b"]);
  });

  it("is replaced as soon as its stop is reported", async () => {
    const { world } = await aFencedService({ image: "web:1", fenceAfter: "1h" });
    world.call("updateNode", { node: "a", availability: "drain" });
    await world.advance("3s");
    expect(states(world)).toEqual(["b running"]);
  });

  it("isn't taken for stopped just because its node never got to report it", async () => {
    const world = await aWorld(["a", "b"], { polling: true });
    world.host("a").cut({ inward: false });
    await deploy(world, { name: "db", fenceAfter: "30s" });
    world.call("updateNode", { node: "a", availability: "drain" });
    await world.advance("15s");
    expect(world.runningOn()).toEqual(["a"]);
    await world.advance("20s");
    expect(world.runningOn()).toEqual(["b"]);
  });

  it("outlives a lost request, however long the heartbeat", async () => {
    const world = await aWorld(["a"], { downAfter: "60s" });
    await deploy(world, { name: "db", fenceAfter: "30s" });
    const before = world.fingerprint();
    world.host("a").cut({ inward: false });
    await world.advance("5100ms");
    world.host("a").heal();
    await world.advance("1m");
    expect(world.fingerprint()).toEqual(before);
  });

  it("is replaced as soon as its node has left and stopped it", async () => {
    const { world, a } = await aFencedService({ image: "web:1", fenceAfter: "1h" });
    void a.leave();
    await world.advance("4s");
    expect(states(world)).toEqual(["b running"]);
  });

  it("runs undisturbed on the shortest lease", async () => {
    const { world } = await aFencedService({ fenceAfter: "3s" });
    const before = world.fingerprint();
    await world.advance("2m");
    expect(world.fingerprint()).toEqual(before);
  });

  it.each(["30s", "5m"])("is kept by a node that returns within the lease, after %s", async (absence) => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "db", fenceAfter: "1h" });
    const before = world.fingerprint();
    world.host("a").cut();
    await world.advance(absence);
    world.host("a").heal();
    await world.advance("3m");
    expect(world.fingerprint()).toEqual(before);
  });

  it("keeps its lease through a restart of the agent, which doesn't lengthen it", async () => {
    const { world, a } = await aFencedService();
    const before = world.fingerprint();
    a.cut();
    for (let seconds = 0; seconds < 30; seconds += 5) {
      if (seconds === 10) expect(world.fingerprint()).toEqual(before);
      a.killAgent();
      a.startAgent();
      await world.advance("5s");
    }
    expect(a.engine.running()).toEqual([]);
  });

  it("stops during an outage of the control plane, and starts again after it", async () => {
    const { world } = await aFencedService({ restart: { condition: "none" } });
    world.controlPlane.stop();
    await world.advance("1m");
    expect(world.runningOn()).toEqual([]);
    world.controlPlane.start();
    await world.advance("5s");
    expect(states(world)).toEqual(["a running"]);
  });

  it("has an event for each outage that stopped it", async () => {
    const { world } = await aFencedService();
    for (const count of [1, 2]) {
      world.controlPlane.stop();
      await world.advance("1m");
      world.controlPlane.start();
      await world.advance("1m");
      expect(world.events("task.fenced")).toHaveLength(count);
    }
    expect(world.events("task.fenced")[0]).toMatchObject({
      service: "db",
      node: "a",
      task: world.tasks()[0].id,
      message: "db.1 on a was fenced: its lease ran out, so its node stopped it",
    });
  });

  it("has an event when its node returns, though the task was pruned and the agent restarted", async () => {
    const { world, a } = await aFencedService();
    a.cut();
    await world.advance("2m");
    a.killAgent();
    a.startAgent();
    a.heal();
    await world.advance("2m");
    expect(world.events("task.fenced")).toMatchObject([{ service: "db", node: "a" }]);
  });

  it("has no such event for a stop that was asked for", async () => {
    const { world } = await aFencedService();
    world.call("updateNode", { node: "a", availability: "drain" });
    await world.advance("2m");
    expect([world.runningOn(), world.events("task.fenced")]).toEqual([["b"], []]);
  });

  it("doesn't start on a clone of its node while the original may run it", async () => {
    const { world, a } = await aFencedService({ constraints: ["node.name==a"] });
    const clone = world.addHost("a", { files: a.files });
    await world.advance("40s");
    expect([a.engine.running().length, clone.engine.running().length]).toEqual([0, 1]);
  });
});
