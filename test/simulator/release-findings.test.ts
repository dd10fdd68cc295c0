// Faults of releases that random runs seldom reach, since they need trouble at one place and moment.
import { describe, expect, it } from "vitest";
import {
  apply,
  aShop,
  imagesOf,
  needs,
  outcomes,
  recordStarts,
  release,
  releases,
  rollBack,
  shop,
} from "../scenarios/shop.ts";
import { aWorld, settle } from "../scenarios/world.ts";

describe("a database that an automatic rollback has left paused", () => {
  it.each([
    ["isn't downgraded by a drain once its new image has run", "crash-db:2", "crash-db:2"],
    ["comes back from a drain at its old image if the new one never ran", "missing-db:2", "slow-db:1"],
  ])("%s", async (_, image, expected) => {
    const world = await aShop();
    await release(world, shop(2, { db: { image } }), { rollbackOnFailure: true });
    const starts = recordStarts(world);
    const [{ node }] = world.tasks("db");
    for (const availability of ["drain", "active"]) {
      world.call("updateNode", { node, availability });
      await world.advance("30s");
    }
    expect(starts().filter((start) => start.startsWith("db "))).toEqual([`db ${expected}`]);
    expect(world.call("serviceHistory", { name: "db" }).at(-1).outcome).toBe("failed");
  });
});

describe("a migration that isn't a job", () => {
  it("doesn't run twice at once when its node is drained", async () => {
    const world = await aShop();
    apply(world, shop(2));
    await world.advance("4s");
    world.call("updateNode", { node: world.runningOn("migrate")[0], availability: "drain" });
    await settle(world, () => expect(world.runningOn("migrate").length).toBeLessThan(2));
    expect([outcomes(world).at(-1), imagesOf(world, "web")]).toEqual(["succeeded", ["web:2", "web:2", "web:2"]]);
  });
});

it("a rollback doesn't run an old migration, though it removes all that waited for it", async () => {
  const world = await aWorld(["a", "b", "c"]);
  const alone = { web: null, worker: null };
  await release(world, shop(1, alone));
  await release(world, shop(2));
  const starts = recordStarts(world);
  rollBack(world);
  await world.advance("30s");
  expect([starts(), outcomes(world).at(-1)]).toEqual([[], "succeeded"]);
});

it("an old task is stopped after the release that overtook its replacement is called off", async () => {
  const web = { replicas: 2, update: { order: "start-first", monitor: "20s" } };
  const at = (tag, image) => shop(tag, { web: { ...web, image }, worker: null });
  const world = await aWorld(["a", "b", "c"]);
  await release(world, at(1, "web:1"));
  apply(world, at(1, "web:2"));
  await world.advance("30s");
  apply(world, at(1, "web:1"));
  await world.advance("5s");
  apply(world, at(2, "web:3"));
  await world.advance("1s");
  expect(imagesOf(world, "web")).toEqual(["web:1", "web:1", "web:2"]);
  apply(world, at(2, "web:1"));
  await world.advance("2m");
  expect(imagesOf(world, "web")).toEqual(["web:1", "web:1"]);
});

it("a database isn't downgraded by a pause, if its new image starts before its node has heard", async () => {
  const world = await aShop();
  const host = world.host(world.runningOn("db")[0]);
  const starts = recordStarts(world);
  host.engine.diskIsFull = true;
  apply(world, shop(1, { db: { image: "db:2" } }));
  await world.time.run(20_000, () =>
    world.controlPlane.memory.reportedOn(host.nodeId).some(({ failures }) => failures),
  );
  // Its reports get through, but it doesn't hear that the task is no longer wanted.
  host.link.cutInward = true;
  await world.time.run(20_000, () => world.controlPlane.memory.rollouts.get("db").state === "paused");
  host.engine.diskIsFull = false;
  await world.time.run(20_000, () => host.engine.running("db").length > 0);
  host.heal();
  await world.advance("6m");
  expect([starts(), imagesOf(world, "db")]).toEqual([["db db:2"], ["db:2"]]);
});

it("a database isn't downgraded by a reboot out of touch, after its host couldn't save its assignments", async () => {
  const world = await aShop();
  const host = world.host(world.runningOn("db")[0]);
  const starts = recordStarts(world);
  host.diskIsFull = true;
  await release(world, shop(1, { db: { image: "db:2" } }));
  host.powerOff();
  host.cut();
  host.powerOn();
  await world.advance("1m");
  host.heal();
  await world.advance("1m");
  expect(starts().filter((start) => start.startsWith("db "))).toEqual(["db db:2"]);
  expect(host.engine.running("db")).toHaveLength(1);
});

it("an automatic rollback doesn't bring back a removed database that a later release upgraded", async () => {
  const world = await aShop();
  const failing = { image: "crash:2", dependsOn: [] };
  await release(world, shop(1, { db: { image: "db:2" }, worker: failing }));
  const starts = recordStarts(world);
  const rest = { db: null, migrate: { dependsOn: [] }, worker: { ...failing, image: "crash:3" } };
  await release(world, shop(1, rest), { prune: true, rollbackOnFailure: true });
  await world.advance("1m");
  expect(releases(world).at(-1).notes.join()).toContain("db wasn't brought back");
  expect(starts().filter((start) => start.startsWith("db "))).toEqual([]);
});

it("a paused update doesn't count as rolled out when its sick task's node comes back", async () => {
  const world = await aShop();
  await release(world, shop(1, { db: { image: "sick:2", healthcheck: { interval: "2s", retries: 2 } } }));
  const host = world.host(world.tasks("db")[0].node);
  host.cut();
  await world.advance("20s");
  host.heal();
  await world.advance("20s");
  const { outcome } = world.call("serviceHistory", { name: "db" }).at(-1);
  expect([world.service("db").rollout.state, outcome]).toEqual(["paused", "failed"]);
});

describe("a database whose home is gone", () => {
  const at = (vault, db, constraints = []) =>
    shop(1, { vault: { image: vault }, db: { image: db, ...needs("vault") }, web: { constraints }, worker: null });
  const ways = {
    "an automatic rollback": (world) => apply(world, at("slow-vault:3", "db:2"), { rollbackOnFailure: true }),
    "a user's rollback": (world) => rollBack(world),
    "applying the old file": (world) => apply(world, at("slow-vault:1", "db:1")),
  };

  async function upgradedAndDown() {
    const world = await aWorld(["a", "b"]);
    await release(world, at("slow-vault:1", "db:1"));
    await release(world, at("slow-vault:2", "db:2", ["node.name==none"]));
    const [home] = world.runningOn("db");
    for (const host of world.hosts) host.powerOff();
    await world.advance("30s");
    return { world, home, other: home === "a" ? "b" : "a" };
  }

  async function startsOn(world, node) {
    const starts = recordStarts(world);
    world.host(node).powerOn();
    await world.advance("60s");
    return starts().filter((start) => start.startsWith("db "));
  }

  it.each(Object.keys(ways))("doesn't begin a new volume on the image undone by %s", async (way) => {
    const { world, home, other } = await upgradedAndDown();
    world.removeNode(home, { force: true });
    ways[way](world);
    expect(await startsOn(world, other)).toEqual(["db db:1"]);
  });

  it("doesn't either if the home goes while the rollback waits", async () => {
    const { world, home, other } = await upgradedAndDown();
    rollBack(world);
    const pending = () => world.tasks("db").find(({ state }) => state === "pending");
    expect(pending()).toMatchObject({ image: "db:2", revision: 2 });
    expect(world.service("db").reason).toMatch(
      /^waiting for service vault .*; db.1 is pending: volume .* has its home on/,
    );
    world.removeNode(home, { force: true });
    expect(world.service("db").reason).toContain("db.1 is pending: it would start on an empty volume");
    expect(pending()).toMatchObject({ image: "db:1", revision: 3 });
    expect(await startsOn(world, other)).toEqual(["db db:1"]);
  });

  it("still has a node's own obstacle explained while it waits", async () => {
    const { world, home, other } = await upgradedAndDown();
    rollBack(world);
    world.removeNode(home, { force: true });
    const reasons = () => world.call("explainService", { name: "db" }).map(({ reason }) => reason);
    expect(reasons()).toEqual(["the node is down"]);
    world.host(other).powerOn();
    await world.advance("3s");
    expect(reasons()).toEqual(["waiting for service vault to be updated"]);
  });

  it("doesn't for one replica either, while another keeps serving", async () => {
    const mounts = [{ type: "volume", source: "data-{{.Task.Slot}}", target: "/data" }];
    const twoAt = (version) => {
      const db = { image: `db:${version}`, replicas: 2, mounts, ...needs("vault") };
      return shop(1, { vault: { image: `slow-vault:${version}` }, db, worker: null });
    };
    const world = await aWorld(["a", "b"]);
    for (const version of [1, 2]) await release(world, twoAt(version));
    world.host("a").powerOff();
    await world.advance("60s");
    rollBack(world);
    const starts = recordStarts(world);
    world.removeNode("a", { force: true });
    expect(world.runningOn("db")).toEqual(["b"]);
    await world.advance("2m");
    expect(starts().filter((start) => start.startsWith("db "))).toEqual(["db db:1"]);
    expect(world.runningOn("db")).toEqual(["b", "b"]);
  });
});

it("a release fails though the task that a failed one was to replace can't start either", async () => {
  const update = { order: "stop-first", failureAction: "continue" };
  const at = (image, replicas) => shop(1, { web: { image, replicas, update }, worker: null });
  const world = await aWorld(["a", "b"]);
  await release(world, at("web:1", 1));
  apply(world, at("missing-web:2", 2));
  await world.advance("1s");
  apply(world, at("missing-web:3", 2));
  await world.advance("5m");
  expect(outcomes(world).at(-1)).toBe("failed");
});

it("a change is refused with its cause if it would set off the rollback that removes its service", async () => {
  const world = await aWorld(["a"]);
  await release(world, shop(1, { worker: null }));
  for (const image of ["slow-worker:1", "slow-worker:2"])
    apply(world, shop(1, { worker: { image } }), { rollbackOnFailure: true });
  expect(() => world.call("rollbackService", { name: "worker" })).toThrow(
    'that would fail the release of stack shop, whose automatic rollback would remove worker. To keep it, apply a file; to undo the release, run "muster stack rollback shop"',
  );
  expect(world.service("worker").spec.image).toBe("slow-worker:2");
});
