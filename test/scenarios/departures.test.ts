import { describe, expect, it } from "vitest";
import { aWorld, deploy, GIB, memory, states } from "./world.ts";

async function threeNodesRunningWeb() {
  const world = await aWorld(["a", "b", "c"]);
  await deploy(world, { name: "web", mode: "global" });
  expect(world.service("web")).toMatchObject({ running: 3, desired: 3, state: "converged" });
  return world;
}

describe("nothing is left behind", () => {
  it("prunes a leaving node's task at once, and its container goes", async () => {
    const world = await threeNodesRunningWeb();
    const leaving = world.host("c").leave();
    await world.time.run(1_000, () => world.node("c").status === "left");
    expect(states(world)).toEqual(["a running", "b running"]);
    expect(world.service("web")).toMatchObject({ running: 2, desired: 2, lost: 0 });

    await world.advance("1s");
    await leaving;
    expect(world.host("c").engine.containers.size).toBe(0);
    expect([...world.host("c").files.keys()]).toEqual([]);
  });

  it("marks a silent node down and its task lost, then prunes it with no client asking", async () => {
    const world = await threeNodesRunningWeb();
    world.host("c").cut();
    const lastHeard = Date.parse(world.node("c").lastSeen);
    await world.time.run(lastHeard + 9_999 - world.time.now);
    expect(world.node("c").status).toBe("ready");

    await world.advance("1ms");
    expect(world.node("c")).toMatchObject({ status: "down", running: 0, tasks: 1 });
    expect(world.tasks()[2]).toMatchObject({ state: "lost", reason: "node c is down: it didn't check in for 10s" });
    expect(world.service("web")).toMatchObject({ running: 2, desired: 2, lost: 1 });

    await world.advance("2m");
    expect(states(world)).toEqual(["a running", "b running"]);
    expect(world.events("task.pruned")).toMatchObject([
      { node: "c", time: new Date(lastHeard + 70_000).toISOString() },
    ]);
  });

  it("needs only a reader, and the last call's half second, however late the alarm is", async () => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "web", mode: "global" });
    world.controlPlane.alarmsFire = false;
    world.host("a").cut();
    await world.advance("9500ms");
    world.tasks();
    await world.advance("500ms");
    expect(states(world)).toEqual(["a lost", "b running"]);
    await world.advance("60s");
    expect(states(world)).toEqual(["b running"]);
  });

  it("removes a down node at once, and its returning agent stops everything and says why", async () => {
    const world = await threeNodesRunningWeb();
    const host = world.host("c");
    host.cut();
    await world.advance("11s");
    world.removeNode("c");
    expect(world.nodes().map(({ name }) => name)).toEqual(["a", "b"]);
    expect(states(world)).toEqual(["a running", "b running"]);

    host.heal();
    await world.advance("6s");
    expect(host.ending).toBe("removed");
    expect(host.engine.containers.size).toBe(0);
    expect(host.log).toContain("warn: node c was removed from the cluster, so its tasks are being stopped");
  });

  it("removes a live node only by force, and its agent hears at once", async () => {
    const world = await threeNodesRunningWeb();
    expect(() => world.removeNode("c")).toThrow("node c is ready, not down");
    world.removeNode("c", { force: true });
    await world.advance("500ms");
    expect(world.runningOn()).toEqual(["a", "b"]);
  });

  it("waits for a removed node's engine, which may still hold its containers", async () => {
    const world = await threeNodesRunningWeb();
    const host = world.host("c");
    host.engine.shutDown({ liveRestore: true });
    await world.advance("2s");
    world.removeNode("c", { force: true });
    await world.advance("30s");
    expect(host.ending).toBeUndefined();
    host.engine.startUp();
    await world.advance("3s");
    expect([host.ending, host.engine.containers.size]).toEqual(["removed", 0]);
  });

  it("stops every task of a cluster that is removed", async () => {
    const world = await threeNodesRunningWeb();
    const cluster = world.controlPlane.wake();
    expect(cluster.remove({ cluster: "default" }, false)).toMatchObject({ code: "conflict" });
    expect(cluster.remove({ cluster: "default" }, true).ok).toBe(true);
    await world.advance("1s");
    expect(world.hosts.map(({ ending }) => ending)).toEqual(["removed", "removed", "removed"]);
    expect(world.runningOn()).toEqual([]);
  });

  it("takes the only node down and prunes its tasks by alarms alone, and then sets no alarm", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web", mode: "global" });
    world.host("a").powerOff();
    await world.advance("75s");
    const { database, alarmAt } = world.controlPlane;
    expect(database.exec("SELECT record ->> 'status' AS status FROM nodes")).toEqual([{ status: "down" }]);
    expect(database.sizes()).toMatchObject({ slots: 0, reports: 0 });
    expect(alarmAt).toBeNull();
  });

  it("starts a dead node's replicas elsewhere, and those with no room when there is some", async () => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "web", replicas: 4, ...memory(1.25 * GIB) });
    world.host("b").powerOff();
    await world.advance("13s");
    expect(states(world)).toEqual(["- pending", "a running", "a running", "a running", "b lost", "b lost"]);
    expect(world.tasks().find(({ state }) => state === "pending").reason).toBe(
      "no node is eligible: not enough memory: it reserves 1.3 GiB, and 256 MiB is free (a); the node is down (b)",
    );
    expect(world.service("web")).toMatchObject({ running: 3, desired: 4, state: "blocked" });

    world.addHost("c");
    await world.advance("3s");
    expect(world.runningOn()).toEqual(["a", "a", "a", "c"]);
  });

  it("keeps a removed service's task in view, and its port held, until it has stopped", async () => {
    const world = await aWorld(["a"]);
    const ports = [{ target: 80, published: 80 }];
    await deploy(world, { name: "old", image: "stubborn:1", ports });
    world.removeService("old");
    await deploy(world, { name: "new", ports });
    expect(world.tasks()).toMatchObject([
      { service: "new", state: "pending", reason: expect.stringContaining("port 80/tcp is held by service old") },
      { service: "old", state: "stopping", reason: "the service was removed" },
    ]);
    expect(world.service("new").state).toBe("converging");
    await world.advance("10s");
    expect(world.tasks()).toMatchObject([{ service: "new", state: "running" }]);
    expect(world.controlPlane.database.sizes()).toMatchObject({ slots: 1, templates: 1 });
  });
});
