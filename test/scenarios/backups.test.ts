import { describe, expect, it } from "vitest";
import { STORAGE_VERSION } from "../../worker/cluster/storage/migrations.ts";
import type { World } from "../simulator/world/world.ts";
import { backUp, backupsOf, CALLER, DESTINATION, must, restore, send } from "./backups.ts";
import { aWorld, deploy, images, settle, states } from "./world.ts";

async function restartAgent(world: World, name: string) {
  world.host(name).killAgent();
  world.host(name).startAgent();
  await world.advance("2s");
}

const statuses = (world: World) => world.nodes().map(({ name, status }) => `${name} ${status}`);

describe("an imported cluster", () => {
  it("waits for agents that come one at a time, however often it loses its memory, and restarts nothing", async () => {
    const world = await aWorld(["a", "b", "c"]);
    await deploy(world, { name: "web", replicas: 5 });
    await settle(world);
    const [running, tasks, backup] = [world.fingerprint(), world.tasks(), backUp(world)];
    for (const host of world.hosts) host.cut();
    restore(world, backup);
    for (const host of world.hosts) {
      await world.advance("5m");
      world.controlPlane.redeploy();
      await world.advance("4m");
      host.heal();
      await restartAgent(world, host.name);
    }
    await world.advance("10m");
    expect(world.events("node.down")).toEqual([]);
    expect(world.fingerprint()).toEqual(running);
    expect(world.tasks()).toEqual(tasks);
  });

  it("judges a node as usual once it has checked in, and one that never does when the grace ends", async () => {
    const world = await aWorld(["a", "b", "c"]);
    await deploy(world, { name: "web", replicas: 3 });
    const backup = backUp(world);
    world.host("c").powerOff();
    restore(world, backup, "5m");
    await world.advance("20s");
    world.host("b").powerOff();
    await world.advance("15s");
    expect(statuses(world)).toEqual(["a ready", "b down", "c ready"]);
    // This minute doesn't count.
    world.controlPlane.freeze(60_000);
    await world.advance("3m");
    world.call("updateCluster", { downAfter: "5s" });
    await world.advance("140s");
    expect(statuses(world)).toContain("c ready");
    await world.advance("15s");
    expect(statuses(world)).toContain("c down");
    expect(world.runningOn("web")).toEqual(["a", "a", "a"]);
  });

  it("takes in an agent that has restarted since the export, and then refuses its clone", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web" });
    const [running, backup] = [world.fingerprint(), backUp(world)];
    await restartAgent(world, "a");
    const files = new Map(world.host("a").files);
    await restartAgent(world, "a");
    const original = world.host("a");
    restore(world, backup);
    await world.advance("30s");
    expect(original.log.join()).not.toContain("another agent");
    const clone = world.addHost("a", { files });
    await world.advance("30s");
    expect(clone.log.join()).toContain("another agent is checking in");
    expect(world.fingerprint().filter((one) => one === running[0])).not.toEqual([]);
    expect(world.events("node.down")).toEqual([]);
  });

  it("keeps a fenced task that is heard from within its lease", async () => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "db", fenceAfter: "30s" });
    const running = world.fingerprint();
    restore(world, backUp(world));
    await world.advance("5m");
    expect(world.fingerprint()).toEqual(running);
  });

  it("finishes a rollout that was under way, though its nodes come later than its deadline", async () => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "web", replicas: 4 });
    await settle(world);
    world.update("web", { image: "web:2", update: { deadline: "1m" } });
    const backup = backUp(world);
    for (const host of world.hosts) host.cut();
    restore(world, backup);
    await world.advance("10m");
    for (const host of world.hosts) host.heal();
    await settle(world);
    expect(images(world)).toEqual(Array(4).fill("web:2"));
  });

  it("from an older backup puts services back as they were, and lets a later node join again", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "kept", mode: "global" });
    await deploy(world, { name: "changed" });
    const backup = backUp(world);
    world.addHost("b");
    await deploy(world, { name: "later" });
    world.update("changed", { image: "web:2" });
    await settle(world);
    const kept = world.fingerprint("kept");
    restore(world, backup);
    await world.advance("1m");
    expect(statuses(world)).toEqual(["a ready", "b ready"]);
    expect(world.fingerprint("kept")).toEqual(kept);
    expect(images(world)).toEqual(["web:1", "web:1", "web:1"]);
    expect(states(world, "changed")).toEqual(["a running"]);
  });

  it("never draws an id that was drawn after the export, or after an earlier import of it", async () => {
    const world = await aWorld([]);
    const backup = backUp(world);
    const draw = () => [1, 2, 3].map(() => world.call("createToken", { role: "admin", keyId: "key" }).token.id);
    const ids = draw();
    for (const _ of [1, 2]) {
      await world.advance("1s");
      restore(world, backup);
      ids.push(...draw());
    }
    expect(new Set(ids).size).toBe(9);
  });

  it("still tells a removed node's agent so", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web" });
    world.host("a").cut();
    world.removeNode("a", { force: true });
    restore(world, backUp(world));
    world.host("a").heal();
    await world.advance("30s");
    expect([world.host("a").ending, world.runningOn()]).toEqual(["removed", []]);
  });
});

describe("a transfer", () => {
  it("whose commit fails leaves no cluster, and can be committed again", async () => {
    const world = await aWorld([]);
    const { texts } = backUp(world);
    world.controlPlane.loseData();
    const { database } = world.controlPlane;
    const id = send(world, texts);
    database.failCommit = () => true;
    expect(backupsOf(world).commitImport(DESTINATION, id)).toMatchObject({ code: "unavailable" });
    expect(Object.keys(database.sizes())).toEqual(["shelf", "shelf_parts"]);
    database.failCommit = () => false;
    must(backupsOf(world).commitImport(DESTINATION, id));
    expect(database.exec("SELECT version FROM schema_version")).toEqual([{ version: STORAGE_VERSION }]);
  });

  it("that is abandoned is swept away, where there is no cluster, and leaves no alarm", async () => {
    const world = await aWorld([]);
    const { texts } = backUp(world);
    world.controlPlane.loseData();
    send(world, texts);
    await world.advance("59m");
    expect(world.controlPlane.database.sizes()).toEqual({ shelf: 1, shelf_parts: 1 });
    await world.advance("2m");
    expect([world.controlPlane.database.sizes(), world.controlPlane.alarmAt]).toEqual([{}, null]);
  });

  it.each([[[]], [["a"]]])("that is abandoned is swept away, in a cluster at rest with the nodes %j", async (hosts) => {
    const world = await aWorld(hosts, { downAfter: "10m" });
    must(backupsOf(world).beginExport(CALLER, ["key"]));
    expect(world.controlPlane.database.sizes()).toHaveProperty("shelf_parts");
    await world.advance("61m");
    expect(world.controlPlane.database.sizes()).not.toHaveProperty("shelf_parts");
  });
});
