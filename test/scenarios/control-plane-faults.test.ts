import { describe, expect, it } from "vitest";
import { InjectedFault } from "../simulator/world/database.ts";
import { aWorld, deploy, states } from "./world.ts";

async function threeReplicas() {
  const world = await aWorld(["a", "b", "c"]);
  await deploy(world, { name: "web", replicas: 3 });
  return { world, controlPlane: world.controlPlane, before: world.fingerprint() };
}

describe("when the control plane fails", () => {
  it("marks nobody down for its own outage, and keeps what it acknowledged", async () => {
    const { world, controlPlane, before } = await threeReplicas();
    world.update("web", { labels: { written: "last" } });
    controlPlane.stop();
    await world.advance("5m");
    controlPlane.start();
    await world.advance("1m");
    expect(world.events("node.down")).toEqual([]);
    expect(world.fingerprint()).toEqual(before);
    expect(world.service("web").spec.labels).toEqual({ written: "last" });
  });

  it.each([3, 5, 8, 12, 60])("marks nobody down after being frozen for %i s", async (seconds) => {
    const { world, controlPlane } = await threeReplicas();
    controlPlane.freeze(seconds * 1_000);
    await world.advance("2m");
    expect(world.events("node.down")).toEqual([]);
  });

  it("marks nobody down, and stores nothing, while it is too busy to fire a timer or read every sync", async () => {
    const { world, controlPlane } = await threeReplicas();
    controlPlane.timersStarveUntil = world.time.now + 60_000;
    controlPlane.listeningSince = controlPlane.timersStarveUntil;
    world.host("c").powerOff();
    controlPlane.dropSockets();
    for (let request = 0; request < 500; request++) {
      await world.advance("100ms");
      for (let burst = 0; burst < 10; burst++) world.service("web");
    }
    expect(world.events("node.down")).toEqual([]);
    expect(controlPlane.memory.wallClock.steps).toEqual([]);
    await world.advance("30s");
    expect(world.events("node.down")).toMatchObject([{ node: "c" }]);
  });

  it("marks a node that died in the outage down, one downAfter after it", async () => {
    const { world, controlPlane } = await threeReplicas();
    controlPlane.stop();
    world.host("c").powerOff();
    await world.advance("1m");
    controlPlane.start();
    const restartedAt = world.time.now;
    await world.advance("1m");
    expect(world.events("node.down")).toMatchObject([
      { node: "c", time: new Date(restartedAt + 10_000).toISOString() },
    ]);
  });

  it.each(["10s", "60s", "300s"])(
    "finds a dead node though it hibernates or is evicted whenever it may (downAfter %s)",
    async (downAfter) => {
      const world = await aWorld(["a"], { downAfter });
      world.host("a").powerOff();
      world.controlPlane.loseMemory();
      await world.time.run(2 * Number.parseInt(downAfter, 10) * 1_000);
      expect(world.controlPlane.database.exec("SELECT record ->> 'status' AS status FROM nodes")).toEqual([
        { status: "down" },
      ]);
    },
  );

  it("writes nothing for heartbeats, and sets no more alarms for thirty nodes than one deadline needs", async () => {
    const world = await aWorld(Array.from({ length: 30 }, (_, index) => `n${index}`));
    await deploy(world, { name: "web", mode: "global" });
    const { alarmsSet, database } = world.controlPlane;
    const { commits } = database;
    await world.advance("1m");
    expect(database.commits).toBe(commits);
    expect(world.controlPlane.alarmsSet - alarmsSet).toBeLessThanOrEqual(10);
  });

  it("stays in touch with an agent that missed the news of a longer downAfter", async () => {
    const world = await aWorld(["a"], { polling: true });
    world.host("a").cut();
    world.call("updateCluster", { downAfter: "60s" });
    await world.advance("4s");
    world.host("a").heal();
    await world.advance("1m");
    const news = world.host("a").log.filter((line) => /checking in|in touch/.test(line));
    expect(news.at(-1)).toBe("info: in touch with the control plane again");
  });

  it("restarts nothing when every sync fails, though the open sockets go on working", async () => {
    const world = await aWorld([..."abcdef"]);
    await deploy(world, { name: "web", replicas: 6 });
    // Idle syncs are out of step in any real cluster.
    for (const host of world.hosts) {
      await world.advance("45s");
      host.link.severSocket();
    }
    await world.advance("30s");
    const before = world.fingerprint();
    world.controlPlane.impostor = { status: 502, text: "Bad Gateway" };
    await world.advance("5m");
    world.controlPlane.impostor = undefined;
    await world.advance("1m");
    expect([world.fingerprint(), world.events("cluster.braked").length]).toEqual([before, 1]);
  });

  it("marks nobody down when downAfter is shortened", async () => {
    const world = await aWorld(["a", "b"], { downAfter: "5m" });
    await world.advance("50s");
    world.call("updateCluster", { downAfter: "2s" });
    await world.advance("1m");
    expect(world.events("node.down")).toEqual([]);
  });

  const refusal = (status, code) => ({ status, text: JSON.stringify({ error: { code, message: "no" } }) });
  it.each([
    refusal(401, "unauthorized"),
    refusal(404, "not_found"),
    refusal(429, "unavailable"),
    refusal(500, "internal"),
    { status: 410, text: "<h1>Gone</h1>" },
    { status: 200, text: "<h1>Sign in to this network</h1>" },
    { status: 200, text: '{"status":"synced","heartbeatMs":3333,"assignments":{"hash":"a","tas' },
    { status: 200, text: "{}" },
  ])("keeps everything running, and retries each heartbeat, on $status $text", async (answer) => {
    const { world, controlPlane, before } = await threeReplicas();
    controlPlane.stop();
    controlPlane.impostor = answer;
    const recording = world.host("a").link.record();
    await world.advance("100s");
    expect(recording.length).toBeGreaterThanOrEqual(30);
    expect(recording.length).toBeLessThan(70);

    controlPlane.impostor = undefined;
    controlPlane.start();
    await world.advance("20s");
    expect(world.fingerprint()).toEqual(before);
    expect(world.events("node.down")).toEqual([]);
  });

  it("keeps everything running when the control plane has lost its data", async () => {
    const { world, controlPlane, before } = await threeReplicas();
    controlPlane.loseData();
    world.acknowledged.specs.clear();
    await world.advance("1m");
    expect(world.nodes()).toEqual([]);
    await world.advance("1m");
    expect(world.fingerprint()).toEqual(before);
    expect(world.host("a").log.at(-1)).toContain("the token is for an earlier cluster named default");
  });

  it("changes nothing when a commit fails", async () => {
    const { world } = await threeReplicas();
    world.rates = { ...world.rates, failedCommit: 1 };
    expect(() => world.update("web", { replicas: 0 })).toThrow("changed nothing");
    await world.advance("5s");
    expect(world.service("web")).toMatchObject({ desired: 3, running: 3, version: 1 });
  });

  it("names a full database, and goes on when there is room", async () => {
    const { world, controlPlane } = await threeReplicas();
    const { failCommit } = controlPlane.database;
    controlPlane.database.failCommit = () => {
      throw new InjectedFault("database or disk is full: SQLITE_FULL");
    };
    expect(() => world.update("web", { replicas: 0 })).toThrow("disk or database is full");
    expect(world.service("web")).toMatchObject({ desired: 3, running: 3 });
    controlPlane.database.failCommit = failCommit;
    world.update("web", { replicas: 0 });
  });

  it("goes on reconciling after the alarm has failed many times running", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web", mode: "global" });
    world.host("a").powerOff();
    await world.advance("15s");
    const calm = world.rates;
    world.rates = { ...calm, failedCommit: 1 };
    await world.advance("3m");
    expect(world.history.filter(({ line }) => line.includes("a commit fails")).length).toBeGreaterThan(20);
    world.rates = calm;
    await world.advance("2s");
    expect(world.controlPlane.database.sizes().slots).toBe(0);
  });

  function* orders(steps) {
    if (steps.length === 0) yield [];
    for (const step of steps) for (const rest of orders(steps.filter((other) => other !== step))) yield [step, ...rest];
  }
  const STEPS = {
    "node fails": (world) => world.host("a").powerOff(),
    "node returns": (world) => world.host("a").powerOn(),
    "plane fails": (world) => world.controlPlane.stop(),
    "plane returns": (world) => world.controlPlane.start(),
  };
  const possible = [...orders(Object.keys(STEPS))].filter((order) =>
    ["node", "plane"].every((part) => order.indexOf(`${part} fails`) < order.indexOf(`${part} returns`)),
  );

  it.each(possible)("settles the same after: %s, %s, %s, %s", async (...order) => {
    for (const pause of ["1s", "15s", "90s"]) {
      const world = await aWorld(["a", "b"]);
      await deploy(world, { name: "logs", mode: "global" });
      await deploy(world, { name: "web", replicas: 2 });
      for (const step of order) {
        STEPS[step](world);
        await world.advance(pause);
      }
      await world.advance("15s");
      expect(states(world, "logs")).toEqual(["a running", "b running"]);
      expect(world.service("web")).toMatchObject({ running: 2, state: "converged" });
      expect(states(world)).toEqual(world.runningOn().map((node) => `${node} running`));
    }
  });
});
