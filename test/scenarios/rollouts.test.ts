import { describe, expect, it } from "vitest";
import { aWorld, deploy, GIB, images, memory, settle, states, VOLUME } from "./world.ts";

async function aService(fields = {}, hosts = ["a", "b", "c", "d"]) {
  const world = await aWorld(hosts);
  world.apply({ name: "web", replicas: fields.mode ? undefined : hosts.length, ...fields });
  await settle(world);
  return world;
}

/** The fewest and the most tasks that the API lists as running, until the service settles. */
async function runningRange(world) {
  const counts = [];
  await settle(world, () => counts.push(world.service("web").running));
  return [Math.min(...counts), Math.max(...counts)];
}

describe("a rollout", () => {
  it.each([
    [{}, [3, 4]],
    [{ parallelism: 2 }, [2, 4]],
    [{ parallelism: "50%" }, [2, 4]],
    [{ order: "start-first" }, [4, 5]],
  ])("keeps within its budget: %o", async (update, range) => {
    const world = await aService({ update, image: "slow:1" });
    world.update("web", { image: "slow:2" });
    expect(await runningRange(world)).toEqual(range);
    expect(images(world)).toEqual(Array(4).fill("slow:2"));
    expect(world.service("web").rollout).toMatchObject({ state: "completed", failures: 0 });
  });

  it("waits out its delay between slots, but not after the last", async () => {
    const world = await aService({ update: { delay: "1m" } }, ["a", "b"]);
    const began = world.time.now;
    world.update("web", { image: "web:2" });
    await settle(world);
    expect(Math.floor((world.time.now - began) / 10_000)).toBe(6);
  });

  it("succeeds only once its tasks have been healthy for the monitor period", async () => {
    const world = await aWorld(["a"]);
    world.apply({ name: "web", image: "slow:1", update: { monitor: "7s" } });
    await world.time.run(10_000, () => world.service("web").running === 1);
    const healthyAt = world.time.now;
    await settle(world);
    expect(world.time.now - healthyAt).toBeGreaterThanOrEqual(7_000);
    expect(world.time.now - healthyAt).toBeLessThan(7_100);
  });

  it.each([
    ["crash:1", "didn't stay up"],
    ["missing:1", "can't start: manifest for missing:1 not found"],
    ["sick:1", "web.1"],
  ])("of %s pauses after one slot, with the cause, until it is resumed", async (image, cause) => {
    const world = await aService();
    world.update("web", { image });
    await world.advance("5m");
    expect(world.service("web")).toMatchObject({
      state: "blocked",
      reason: expect.stringContaining(cause),
      rollout: { state: "paused" },
    });
    expect(world.tasks().filter((task) => task.image === image)).toHaveLength(1);
    world.call("resumeService", { name: "web" });
    await world.advance("5m");
    expect(world.tasks().filter((task) => task.image === image)).toHaveLength(2);
  });

  it("fails a task that isn't running by its deadline", async () => {
    const world = await aService({ update: { deadline: "20s" } });
    world.update("web", { image: "sick:1", healthcheck: { startPeriod: "1h" } });
    await settle(world);
    expect(world.service("web").reason).toContain("web.1 wasn't running after 20s");
  });

  it("rolls back by itself, says why, and restarts only the slot that it had touched", async () => {
    const world = await aService({ update: { failureAction: "rollback" } });
    const before = world.fingerprint();
    world.update("web", { image: "crash:1", replicas: 4 });
    await settle(world);
    expect(world.service("web")).toMatchObject({
      state: "converged",
      image: "web:1",
      rollout: { rolledBackFrom: 2, failure: expect.stringContaining("web.1 didn't stay up") },
    });
    expect(world.fingerprint().filter((container) => before.includes(container))).toHaveLength(3);
    expect(world.call("serviceHistory", { name: "web" }).map(({ outcome }) => outcome)).toEqual([
      "completed",
      "failed",
      "completed",
    ]);
    expect(() => world.rollBack("web")).toThrow("no earlier revision that is different and didn't fail");
  });

  it.each([
    [{ maxFailureRatio: 0.5 }, 3],
    [{ failureAction: "continue" }, 4],
  ])("tolerates failures as it is told: %o", async (update, touched) => {
    const world = await aService({ update });
    world.update("web", { image: "crash:1" });
    await world.advance("2m");
    expect(world.tasks().filter(({ image }) => image === "crash:1")).toHaveLength(touched);
    expect(world.service("web").state).toBe("blocked");
  });

  it("with start-first keeps the old task while the new one fails", async () => {
    const world = await aService({ update: { order: "start-first" } });
    const before = world.fingerprint();
    world.update("web", { image: "crash:1" });
    await world.advance("1m");
    expect(world.fingerprint()).toEqual(expect.arrayContaining(before));
  });

  it.each([{ ports: [{ target: 80, published: 80 }] }, VOLUME, { fenceAfter: "1m" }, memory(3 * GIB)])(
    "with start-first stops a slot first where two copies can't be: %j",
    async (fields) => {
      const world = await aService({ update: { order: "start-first" }, ...fields }, ["a"]);
      world.update("web", { image: "web:2" });
      expect([await runningRange(world), images(world)]).toEqual([[0, 1], ["web:2"]]);
    },
  );

  it.each([{ mode: "global" }, {}])("stops at the first host that its revision takes down: %o", async (fields) => {
    const world = await aService(fields);
    for (const host of world.hosts) {
      host.engine.onStart = ({ launch }) =>
        launch.template.image === "web:2" && world.time.after(500, () => host.powerOff());
    }
    world.update("web", { image: "web:2" });
    await world.advance("5m");
    expect(world.nodes().map(({ status }) => status)).toEqual(["down", "ready", "ready", "ready"]);
    expect(world.service("web")).toMatchObject({
      running: fields.mode ? 3 : 4,
      reason: expect.stringContaining("was lost just after its update"),
    });
  });

  it("isn't failed by a node that died before it could get the new revision", async () => {
    const world = await aService({ update: { order: "start-first" } });
    world.host("a").powerOff();
    await world.advance("2s");
    world.update("web", { image: "web:2" });
    await settle(world);
    expect(images(world)).toEqual(Array(4).fill("web:2"));
  });

  it("that is paused moves a drained replica as the revision that worked", async () => {
    const world = await aService();
    world.update("web", { image: "crash:1" });
    await settle(world);
    world.call("updateNode", { node: "c", availability: "drain" });
    await world.advance("10s");
    expect([world.node("c").drain.done, images(world).filter((image) => image === "web:1").length]).toEqual([true, 3]);
  });

  it("keeps within its budget when a registry that failed every slot comes back", async () => {
    const world = await aService({ update: { failureAction: "continue" } });
    const setRegistry = (isUp) => {
      for (const { engine } of world.hosts) engine.registryIsUp = isUp;
    };
    setRegistry(false);
    world.update("web", { image: "web:2" });
    await world.advance("50s");
    expect(world.service("web")).toMatchObject({
      state: "blocked",
      running: 4,
      rollout: { state: "updating", failures: 4 },
    });
    setRegistry(true);
    const counts = [];
    await world.time.run(60_000, () => counts.push(world.service("web").running) === 0);
    expect([Math.min(...counts), images(world)]).toEqual([3, Array(4).fill("web:2")]);
  });

  it("never rolls back to a revision that was resumed but didn't work", async () => {
    const world = await aService({}, ["a"]);
    world.update("web", { image: "crash:1" });
    await settle(world);
    world.call("resumeService", { name: "web" });
    world.update("web", { image: "crash:2", update: { failureAction: "rollback" } });
    await settle(world);
    expect(images(world)).toEqual(["web:1"]);
  });

  it.each([{ delay: "30m" }, { monitor: "30m" }])(
    "is rolled back at once, whatever its own pace: %o",
    async (update) => {
      const world = await aService();
      world.update("web", { image: "web:2", update, rollback: { delay: "0s", monitor: "1s" } });
      await world.advance("20s");
      world.rollBack("web");
      await world.advance("2s");
      expect(images(world)).toEqual(Array(4).fill("web:1"));
    },
  );

  it("takes a global service off nodes for a new constraint only if some node meets it", async () => {
    const world = await aService({ mode: "global" });
    await deploy(world, { name: "web", mode: "global", constraints: ["node.labels.zoen==a"] });
    expect(world.service("web")).toMatchObject({
      state: "blocked",
      running: 4,
      reason: expect.stringContaining("no label zoen"),
    });
    await deploy(world, { name: "web", mode: "global", constraints: ["node.name==b"] });
    expect(world.runningOn()).toEqual(["b"]);
  });

  it("keeps the digest while the image's name is the same, unless it is forced", async () => {
    const world = await aService({}, ["a"]);
    const { digest } = world.service("web");
    world.host("a").engine.registry.push("web:1");
    await deploy(world, { name: "web", env: { A: "1" } });
    expect(world.service("web")).toMatchObject({ revision: 2, digest });
    world.call("restartService", { name: "web" });
    await settle(world);
    expect([digest, null]).not.toContain(world.service("web").digest);
  });

  it("that overtakes another shares one budget with it", async () => {
    const world = await aService({ image: "slow:1" });
    world.update("web", { image: "slow:2" });
    await world.advance("7s");
    world.update("web", { image: "slow:3" });
    expect([await runningRange(world), images(world)]).toEqual([[3, 4], Array(4).fill("slow:3")]);
  });

  it("goes on through a restart of the control plane, with no client", async () => {
    const world = await aService();
    world.update("web", { image: "web:2" });
    for (let restarts = 0; restarts < 10; restarts++) {
      await world.advance("3s");
      world.controlPlane.loseMemory();
    }
    expect(images(world)).toEqual(Array(4).fill("web:2"));
  });
});

describe("revisions", () => {
  it("can be rolled back to, keeping the count, and only ten are kept", async () => {
    const world = await aService({}, ["a"]);
    for (let tag = 2; tag <= 12; tag++) world.update("web", { image: `web:${tag}` });
    world.update("web", { replicas: 2 });
    expect(() => world.rollBack("web", 2)).toThrow("no earlier revision 2");
    world.rollBack("web", 3);
    await settle(world);
    expect(images(world)).toEqual(["web:3", "web:3"]);
    const history = world.call("serviceHistory", { name: "web" });
    expect(history.map(({ cause }) => cause).slice(-2)).toEqual(["image changed", "rolled back to revision 3"]);
    expect([history.length, world.controlPlane.database.sizes().templates]).toEqual([10, 10]);
  });

  it("can be planned, which shows the difference and the tasks, and changes nothing", async () => {
    const world = await aService({ env: { A: "1" } }, ["a", "b"]);
    const { spec, version } = world.service("web");
    const plan = (fields) => world.call("planService", { name: "web", spec: { ...spec, ...fields } });
    expect(plan({})).toMatchObject({ action: "none", changes: [] });
    expect(plan({ update: { parallelism: 2 } })).toMatchObject({ action: "update", replaces: [] });
    expect(plan({ replicas: 1 }).replaces).toEqual([{ slot: "2", node: "b" }]);
    expect(plan({ constraints: ["node.name==b"] }).replaces).toEqual([{ slot: "1", node: "a" }]);
    expect(plan({ env: { B: "2" } })).toMatchObject({
      changes: [
        { field: "env.A", from: '"1"', to: null },
        { field: "env.B", from: null, to: '"2"' },
      ],
      replaces: [{ slot: "1" }, { slot: "2" }],
    });
    expect(world.service("web").version).toBe(version);
  });

  it.each([
    ["back to what one of them still runs", { image: "web:1" }, ["1"]],
    ["of a label, while one is still outdated", { labels: { team: "a" } }, ["2"]],
  ])("plans just the replacements that follow a change %s", async (_, fields, slots) => {
    const world = await aService({ update: { delay: "1m" } }, ["a", "b"]);
    world.update("web", { image: "web:2" });
    await world.advance("10s");
    const before = world.tasks("web");
    const { replaces } = world.call("planService", { name: "web", spec: { ...world.service("web").spec, ...fields } });
    world.update("web", fields);
    await world.advance("3m");
    const kept = world.tasks("web").map(({ id }) => id);
    expect(before.filter(({ id }) => !kept.includes(id)).map(({ slot }) => `${slot}`)).toEqual(slots);
    expect(replaces.map(({ slot }) => slot)).toEqual(slots);
  });
});

describe("a rebalance", () => {
  it("moves the fewest replicas, one at a time, and never dips below the count", async () => {
    const world = await aService({ replicas: 7 }, ["a"]);
    const before = world.fingerprint();
    for (const name of ["b", "c"]) world.addHost(name);
    await world.advance("1s");
    world.call("rebalanceService", { name: "web" });
    expect(await runningRange(world)).toEqual([7, 8]);
    expect(world.runningOn().join("")).toBe("aaabbcc");
    expect(world.fingerprint().filter((container) => before.includes(container))).toHaveLength(3);
  });
});

describe("a drain", () => {
  const drain = (world, fields = {}) => world.call("updateNode", { node: "a", availability: "drain", ...fields }).drain;

  it("waits for a replacement to have somewhere to go, and says so", async () => {
    const world = await aService({}, ["a"]);
    expect(drain(world)).toMatchObject({ done: false, reason: expect.stringContaining("web.1 has nowhere to go") });
    await world.advance("1m");
    expect(world.call("getStatus").problems).toMatchObject([{ message: "service web can't move off a" }]);
    world.addHost("b");
    expect((await runningRange(world))[0]).toBe(1);
    await world.advance("6s");
    expect([world.node("a").drain.done, world.runningOn()]).toEqual([true, ["b"]]);
  });

  it("stops what is left at its deadline, and undraining brings it back", async () => {
    const world = await aService({}, ["a"]);
    await deploy(world, { name: "logs", mode: "global" });
    drain(world, { drainDeadline: "30s" });
    await world.advance("29s");
    expect(world.runningOn()).toEqual(["a", "a"]);
    await world.advance("2s");
    expect([world.node("a").drain.done, world.runningOn()]).toEqual([true, []]);
    expect(world.call("updateNode", { node: "a", availability: "active" }).drain).toBeNull();
    await world.advance("3s");
    expect(states(world)).toEqual(["a running", "a running"]);
  });

  it("stops a replica with a volume in place, and names it", async () => {
    const world = await aService({ replicas: 1, ...VOLUME }, ["a", "b"]);
    drain(world);
    await world.advance("1s");
    expect([world.node("a").drain, world.runningOn()]).toMatchObject([{ done: true, stranded: ["web"] }, []]);
  });

  it("isn't held up by a replica that doesn't work", async () => {
    const world = await aService({ replicas: 1, image: "missing:1" }, ["a", "b"]);
    drain(world);
    await world.advance("3s");
    expect(world.node("a").drain.done).toBe(true);
  });
});
