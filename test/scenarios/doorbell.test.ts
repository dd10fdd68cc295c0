import { describe, expect, it, vi } from "vitest";
import { aWorld, deploy, states } from "./world.ts";

const NAMES = ["a", "b", "c"];

async function anIdleCluster(names = NAMES, settings = {}) {
  const world = await aWorld(names, settings);
  await deploy(world, { name: "web", mode: "global" });
  await world.advance("2m");
  return world;
}

const doorbells = (world) => world.nodes().map(({ doorbell }) => doorbell);

describe("an idle cluster with doorbells", () => {
  it("gets one sync from a node in five minutes, writes no record, and lets the object hibernate", async () => {
    const world = await anIdleCluster();
    const { database } = world.controlPlane;
    const { commits } = database;
    const requests = world.host("a").link.record();
    let awakeSteps = 0;
    await world.time.run(30 * 60_000, () => {
      if (!world.controlPlane.isIdle) awakeSteps += 1;
      return false;
    });
    expect([requests.length, database.commits - commits, awakeSteps]).toEqual([6, 0, 0]);
    expect(world.events("node.down")).toEqual([]);
  });

  it("reads no task when an alarm wakes it", async () => {
    const world = await anIdleCluster(NAMES, { downAfter: "30s" });
    const { controlPlane } = world;
    const { alarmsSet } = controlPlane;
    const exec = vi.spyOn(controlPlane.database, "exec");
    await world.advance("2m");
    expect(controlPlane.alarmsSet - alarmsSet).toBeGreaterThan(3);
    expect(exec.mock.calls.filter(([query]) => /slots|reports|INSERT|UPDATE/.test(query))).toEqual([]);
  });

  it("finds a silent node on time while it hibernates, and prunes its task with no client asking", async () => {
    const world = await anIdleCluster(NAMES, { downAfter: "30s" });
    world.host("c").powerOff();
    const heardAt = world.controlPlane.heard.get(world.host("c").nodeId);
    await world.advance("3m");
    const delaysOf = (type) => world.events(type).map(({ time }) => Date.parse(time) - heardAt);
    expect([delaysOf("node.down"), delaysOf("task.pruned")]).toEqual([[30_000], [90_000]]);
  });

  it("keeps a deadline that has nothing to do with silence", async () => {
    const world = await anIdleCluster(NAMES, { downAfter: "1h" });
    world.apply({ name: "backup", mode: "job", schedule: { cron: "10 * * * *" } });
    await world.advance("8m");
    expect(world.events("task.assigned").at(-1)).toMatchObject({ service: "backup", time: "2030-01-01T00:10:00.000Z" });
  });

  it("shows a ping as the time that a node was last seen", async () => {
    const world = await anIdleCluster();
    // A heartbeat, and the second for which a view may be out of date. Its last sync was two minutes ago.
    expect(world.time.now - Date.parse(world.node("a").lastSeen)).toBeLessThan(4_400);
  });
});

describe("a doorbell", () => {
  it("brings a deploy to a node at once", async () => {
    const world = await anIdleCluster();
    world.apply({ name: "api", mode: "global" });
    await world.advance("500ms");
    expect(world.runningOn("api")).toEqual(NAMES);
  });

  it("rings again until the node has its assignments, and then no more", async () => {
    const world = await anIdleCluster(["a"]);
    const { link } = world.host("a");
    link.ringsToLose = 3;
    world.apply({ name: "api" });
    await world.advance("3s");
    expect(world.runningOn("api")).toEqual([]);
    await world.advance("10s");
    expect([world.runningOn("api"), world.controlPlane.isIdle]).toEqual([["a"], true]);
  });

  it("rings again though the object lost its memory with the ring", async () => {
    const world = await anIdleCluster(["a"]);
    world.host("a").link.ringsToLose = 1;
    world.apply({ name: "api" });
    await world.advance("100ms");
    world.controlPlane.loseMemory();
    await world.advance("11s");
    expect(world.runningOn("api")).toEqual(["a"]);
  });

  it("that is half open is given up before the node could go down, and replaced", async () => {
    const world = await anIdleCluster();
    world.host("a").link.severSocket();
    world.apply({ name: "api", mode: "global" });
    await world.advance("6s");
    expect(world.runningOn("api")).toEqual(NAMES);
    await world.advance("1m");
    expect([world.events("node.down"), doorbells(world), world.controlPlane.sockets.size]).toEqual([
      [],
      [true, true, true],
      3,
    ]);
  });

  it("is opened again after a deploy of the Worker, which restarts nothing", async () => {
    const world = await anIdleCluster();
    const before = world.fingerprint();
    world.controlPlane.redeploy();
    await world.advance("30s");
    expect([world.events("node.down"), doorbells(world)]).toEqual([[], [true, true, true]]);
    expect(world.fingerprint()).toEqual(before);
  });

  it("that can't be opened is warned of, and tried less and less often", async () => {
    const world = await anIdleCluster();
    const { link, log } = world.host("b");
    link.blocksSockets = true;
    link.severSocket();
    const attempts = vi.spyOn(link, "connect");
    await world.advance("20m");
    const { healthy, warnings, forecast } = world.call("getStatus");
    expect([healthy, warnings]).toMatchObject([true, [{ kind: "no-doorbell", message: "node b has no doorbell" }]]);
    expect(forecast.requestsPerDay).toBeGreaterThan(26_000);
    expect(attempts.mock.calls.length).toBeLessThan(13);
    expect(log.filter((line) => line.includes("doorbell"))).toEqual([expect.stringMatching(/^warn: .*403/)]);
  });

  it("doesn't keep alive an agent that pings but never answers it", async () => {
    const world = await anIdleCluster();
    world.host("a").link.ringsToLose = Infinity;
    world.apply({ name: "api", mode: "global" });
    await world.advance("21s");
    expect(world.events("node.down")).toMatchObject([{ node: "a" }]);
  });

  it("doesn't keep alive an agent whose reports can't get through", async () => {
    const world = await anIdleCluster();
    const { link, engine } = world.host("a");
    vi.spyOn(link, "post").mockRejectedValue(new Error("the proxy refuses it"));
    engine.shutDown();
    await world.advance("12s");
    expect(states(world)).toEqual(["a lost", "b running", "c running"]);
  });

  it("rings a node that joined a far smaller cluster, so that it learns the longer heartbeat", async () => {
    const world = await anIdleCluster(["a"], { downAfter: "1s" });
    world.time.afterStep = () => {};
    for (let index = 0; index < 299; index++) world.call("join", { name: `n${index}`, joinKey: "0123456789abcdef" });
    await world.advance("2s");
    expect([...world.controlPlane.sockets].map(({ binding }) => binding.downAfterMs)).toEqual([3_000]);
    expect(world.controlPlane.memory.liveness.of(world.host("a").nodeId).downAfterMs).toBe(3_000);
  });

  it("is closed when its node is removed, so that the agent hears of it", async () => {
    const world = await anIdleCluster();
    world.removeNode("a", { force: true });
    await world.advance("1s");
    expect([world.host("a").ending, world.controlPlane.sockets.size]).toEqual(["removed", 2]);
  });

  it("of a clone doesn't stand in for the original", async () => {
    const world = await anIdleCluster();
    const { token } = JSON.parse(world.host("a").files.get("identity.json"));
    const peer = { onText() {}, onClose() {} };
    let socket = null;
    world.controlPlane.connect(token, "0123456789abcdef", peer, (opened) => {
      socket = opened;
    });
    world.host("a").powerOff();
    await world.time.run(11_000, () => void world.controlPlane.ping(socket));
    expect(world.node("a").status).toBe("down");
  });
});

describe("a control plane that was hibernating", () => {
  it.each([6, 8, 9, 10, 12, 60])("marks nobody down for having been frozen for %d s", async (seconds) => {
    const world = await anIdleCluster();
    world.controlPlane.freeze(seconds * 1_000);
    await world.advance("2m");
    expect(world.events("node.down")).toEqual([]);
  });

  it("marks nobody down for a suspend, in which nothing was queued for it", async () => {
    const world = await anIdleCluster();
    world.controlPlane.freeze(60_000);
    for (const host of world.hosts) host.cut();
    await world.advance("62s");
    for (const host of world.hosts) host.heal();
    await world.advance("1m");
    expect(world.events("node.down")).toEqual([]);
  });

  it("finds its only node down after a short hearing", async () => {
    const world = await anIdleCluster(["a"]);
    world.host("a").powerOff();
    const heardAt = world.controlPlane.heard.get(world.host("a").nodeId);
    await world.advance("2m");
    expect(Date.parse(world.events("node.down")[0].time) - heardAt).toBeLessThanOrEqual(10_500);
    expect(world.controlPlane.alarmAt).toBeNull();
  });
});

describe("a state that was loaded only to refuse a request", () => {
  it("doesn't judge nodes by the pings that they had sent by then", async () => {
    const world = await anIdleCluster(NAMES, { downAfter: "30s" });
    const { controlPlane } = world;
    const { alarmsSet } = controlPlane;
    await world.time.run(60_000, () => controlPlane.alarmsSet > alarmsSet);
    expect(controlPlane.memory).toBeUndefined();
    const { clusterId } = JSON.parse(world.host("a").joinToken);
    const grant = { cluster: "default", clusterId, role: "read", subject: "revoked" };
    for (let round = 0; round < 8; round++) {
      expect(controlPlane.wake().call({ cluster: "default", grant }, "getMetrics", undefined).ok).toBe(false);
      await world.advance("5s");
    }
    expect(world.events("node.down")).toEqual([]);
  });
});

describe("a control plane that is overloaded", () => {
  it("turns syncs away with 429, and counts them as heard", async () => {
    const world = await aWorld(["a", "b"], { polling: true });
    const requests = world.host("b").link.record();
    await world.advance("4s");
    world.time.afterStep = () => {};
    const receive = world.controlPlane.receive.bind(world.controlPlane);
    const { token, body } = requests.at(-1);
    const statuses = new Set();
    // Before each real request, repeats of an old one use up all that is allowed.
    vi.spyOn(world.controlPlane, "receive").mockImplementation((route, ownToken, ownBody, reply) => {
      for (let status = 0; status !== 429; ) {
        receive("sync", token, JSON.stringify({ ...body, sequence: 1 }), (answer) => ({ status } = answer));
      }
      receive(route, ownToken, ownBody, (answer) => {
        statuses.add(answer.status);
        reply(answer);
      });
    });
    await world.advance("25s");
    expect([[...statuses], world.events("node.down")]).toEqual([[429], []]);
  });
});
