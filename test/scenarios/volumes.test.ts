import { describe, expect, it } from "vitest";
import { allowForLateNews, aWorld, deploy, states, VOLUME } from "./world.ts";

async function homeGoesDown(settings) {
  const world = await aWorld(["a", "b"], settings);
  await deploy(world, { name: "db", ...VOLUME });
  world.host("a").powerOff();
  await world.advance("5m");
  return world;
}

describe("a named volume", () => {
  it("keeps its slot waiting while its home is down, even after the service is made again", async () => {
    const world = await homeGoesDown({ forgetAfter: "1m" });
    const waiting = [{ state: "pending", reason: "volume data has its home on a (the node is down)" }];
    expect(world.tasks()).toMatchObject(waiting);
    world.removeService("db");
    await deploy(world, { name: "db", ...VOLUME });
    expect(world.tasks()).toMatchObject(waiting);
    expect(world.explain("db")[1]).toEqual({ node: "b", placed: false, reason: "volume data has its home on a" });

    world.host("a").powerOn();
    await world.advance("3s");
    expect(states(world)).toEqual(["a running"]);
  });

  it("places every replica that mounts it, of any service, through scaling and drain", async () => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "db", replicas: 2, ...VOLUME });
    await deploy(world, { name: "db", replicas: 0, ...VOLUME });
    world.call("updateNode", { node: "a", availability: "drain" });
    await deploy(world, { name: "backup", replicas: 2, ...VOLUME });
    expect(world.runningOn()).toEqual([]);
    world.call("updateNode", { node: "a", availability: "active" });
    await world.advance("1s");
    expect(world.runningOn()).toEqual(["a", "a"]);
    expect(world.call("listVolumes")).toMatchObject([{ name: "data", node: "a", services: ["backup", "db"] }]);
  });

  it("that is named after its slot has a home for each, and one on a file server has none", async () => {
    const world = await aWorld(["a", "b"]);
    const shared = { type: "volume", source: "shared", target: "/shared", driverOptions: { type: "nfs" } };
    world.time.afterStep = () => {};
    await deploy(world, {
      name: "db",
      replicas: 2,
      mounts: [{ type: "volume", source: "db-{{.Task.Slot}}", target: "/data" }, shared],
    });
    expect(world.call("listVolumes")).toMatchObject([
      { name: "db-1", node: "a", services: ["db"] },
      { name: "db-2", node: "b" },
    ]);
    world.host("b").powerOff();
    await world.advance("2m");
    expect(world.tasks()[1].reason).toBe("volume db-2 has its home on b (the node is down)");
  });

  it("has no home in a global service", async () => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "logs", mode: "global", ...VOLUME });
    expect([world.runningOn(), world.call("listVolumes")]).toEqual([["a", "b"], []]);
  });

  it("moves once it is released, which is refused while it is in use", async () => {
    const world = await homeGoesDown();
    world.releaseVolume("data");
    await world.advance("3s");
    expect(states(world)).toEqual(["b running"]);
    expect(() => world.releaseVolume("data")).toThrow("volume data is in use by db.1");
  });

  it("moves when its home is removed, which takes force", async () => {
    const world = await homeGoesDown();
    expect(() => world.removeNode("a")).toThrow("node a holds the data of volume data");
    world.removeNode("a", { force: true });
    await world.advance("3s");
    expect(states(world)).toEqual(["b running"]);
  });

  it("is named with every other that its home's removal would lose", async () => {
    const world = await homeGoesDown();
    world.call("pinVolume", { source: "uploads", node: "a" });
    expect(() => world.removeNode("a")).toThrow("node a holds the data of volume data, volume uploads:");
  });

  it("isn't assumed to be on a host that was rebuilt under its home's name", async () => {
    const world = await homeGoesDown();
    world.addHost("a");
    await world.advance("3s");
    expect(world.tasks()).toMatchObject([
      { state: "pending", reason: expect.stringContaining("an earlier node named a") },
    ]);
    world.releaseVolume("data", "b");
    await world.advance("3s");
    await allowForLateNews(world);
    expect(states(world)).toEqual(["b running"]);
  });
});
