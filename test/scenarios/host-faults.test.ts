import { describe, expect, it, vi } from "vitest";
import { aWorld, deploy, states } from "./world.ts";

async function oneNode(fields = {}) {
  const world = await aWorld(["a"]);
  await deploy(world, { name: "web", ...fields });
  const host = world.host("a");
  return { world, host, engine: host.engine, before: world.fingerprint() };
}

describe("a container", () => {
  it.each(["exit", "destroy"])("runs again at once after its %s, and the restart is counted", async (harm) => {
    const { world, engine } = await oneNode();
    engine[harm](engine.running()[0], 137);
    await world.advance("250ms");
    expect(world.tasks()).toMatchObject([{ state: "running", restarts: 1, containerId: engine.running()[0].id }]);
  });

  it("that crashes for ever backs off to a cap, shows why, and fills neither storage nor the log", async () => {
    const { world, engine } = await oneNode({ image: "crash:1" });
    await world.advance("10m");
    const { events: _, ...sizes } = world.controlPlane.database.sizes();
    const [container] = engine.containers.values();
    const { starts } = container;
    await world.advance("50m");
    expect(container.starts - starts).toBeCloseTo(100, -0.5);
    expect(world.tasks()).toMatchObject([{ state: "restarting", reason: "it exited with code 1", exitCode: 1 }]);
    expect(world.controlPlane.database.sizes()).toMatchObject(sizes);
    expect(world.events("task").length).toBeLessThan(12);
  });

  it.each([
    [{ condition: "none" }, 0, { state: "completed", restarts: 0 }],
    [{ condition: "none" }, 3, { state: "failed", reason: "it exited with code 3" }],
    [{ condition: "on-failure" }, 0, { state: "completed" }],
    [{ condition: "on-failure" }, 3, { state: "running", restarts: 1 }],
    [{ condition: "any" }, 0, { state: "running", restarts: 1 }],
    [{ delay: "1m" }, 3, { state: "restarting" }],
  ])("follows the policy %o after exit code %i, through a restart of the agent", async (restart, code, task) => {
    const { world, host, engine } = await oneNode({ restart });
    engine.exit(engine.running()[0], code);
    await world.advance("1s");
    if (!restart.delay) host.killAgent();
    host.startAgent();
    await world.advance("5s");
    expect(world.tasks()).toMatchObject([task]);
  });

  it("fails once it has used its restarts", async () => {
    const { world } = await oneNode({ image: "crash:1", restart: { maxAttempts: 2 } });
    expect(world.tasks()).toMatchObject([{ state: "failed", restarts: 2 }]);
    expect(world.service("web")).toMatchObject({
      state: "blocked",
      reason: "web.1 has failed: it exited with code 1, and has used its 2 restarts",
    });
  });

  it("says when it ran out of memory", async () => {
    const { world, engine } = await oneNode();
    engine.exit(engine.running()[0], 137, true);
    await world.advance("1s");
    expect(world.tasks()[0].reason).toBe("it was restarted because it ran out of memory (exit code 137)");
  });

  it("waits for an absent registry with its error, backing off, and starts once it is back", async () => {
    const world = await aWorld(["a"]);
    const { engine } = world.host("a");
    engine.registryIsUp = false;
    world.apply({ name: "web" });
    await world.advance("5m");
    expect(world.tasks()).toMatchObject([{ state: "starting", reason: "connection refused by the registry" }]);
    expect(engine.pulls).toBeLessThan(20);
    engine.registryIsUp = true;
    await world.advance("33s");
    expect(states(world)).toEqual(["a running"]);
  });

  it("whose port another program holds moves to another node, or says so and waits", async () => {
    const world = await aWorld(["a", "b"]);
    const squatted = world.host("a").engine.squattedPorts.add(80).add(81);
    await deploy(world, { name: "web", ports: [{ target: 80, published: 80 }] });
    await deploy(world, { name: "edge", mode: "global", ports: [{ target: 80, published: 81 }] });
    expect(states(world, "web")).toEqual(["b running"]);
    expect(world.tasks("edge")[0]).toMatchObject({ node: "a", state: "starting", reason: "port 81 is already in use" });
    squatted.clear();
    await world.advance("31s");
    expect(world.runningOn("edge")).toEqual(["a", "b"]);
  });

  it("doesn't hop for ever when its port is held everywhere", async () => {
    const world = await aWorld(["a", "b"]);
    for (const { engine } of world.hosts) engine.squattedPorts.add(80);
    world.apply({ name: "web", ports: [{ target: 80, published: 80 }] });
    await world.advance("4m");
    expect(world.events("task.assigned")).toHaveLength(2);
  });

  it("gets another dynamic port when its own is held", async () => {
    const world = await aWorld(["a"]);
    world.apply({ name: "web", mode: "global", ports: [{ target: 80 }] });
    const [{ published }] = world.tasks()[0].ports;
    world.host("a").engine.squattedPorts.add(published);
    await world.advance("3s");
    expect(states(world)).toEqual(["a running"]);
    expect(world.tasks()[0].ports[0].published).not.toBe(published);
  });

  it("that has stopped but can't be removed doesn't hold its slot up, and is removed when it can be", async () => {
    const { world, engine } = await oneNode();
    const remove = vi.spyOn(engine, "remove").mockRejectedValue(new Error("device or resource busy"));
    await deploy(world, { name: "web", image: "web:2" });
    expect(world.tasks()).toMatchObject([{ image: "web:2", state: "running" }]);
    remove.mockRestore();
    await world.advance("3s");
    expect(engine.containers.size).toBe(1);
  });

  it("that its engine can no longer start is replaced by a new one", async () => {
    const { world, engine } = await oneNode();
    const [wedged] = engine.running();
    const start = engine.start.bind(engine);
    engine.start = (id, launch) => (id === wedged.id ? Promise.reject(new Error("already exists")) : start(id, launch));
    engine.exit(wedged, 137);
    await world.advance("3s");
    expect(world.tasks()).toMatchObject([{ state: "running", restarts: 1 }]);
    expect(engine.containers.has(wedged.id)).toBe(false);
  });

  it("is removed if it is a stray of ours, and left alone if it is anyone else's", async () => {
    const { world, engine } = await oneNode();
    const [ours] = engine.running();
    const strangers = {
      stray: ours.owner,
      cluster: { ...ours.owner, clusterId: "other" },
      node: { ...ours.owner, node: "z" },
    };
    for (const [id, owner] of Object.entries(strangers)) engine.containers.set(id, { ...ours, id, owner, service: id });
    await world.advance("11s");
    expect([...engine.containers.keys()]).toEqual([ours.id, "cluster", "node"]);
  });
});

describe("an engine", () => {
  it("that dies makes its node unhealthy; replicas move, and globals return with it", async () => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "web" });
    await deploy(world, { name: "logs", mode: "global" });
    world.host("a").engine.shutDown();
    await world.advance("3s");
    expect(world.node("a")).toMatchObject({ status: "unhealthy", reason: "can't reach the Docker engine" });
    expect(states(world, "web")).toEqual(["a lost", "b running"]);
    world.host("a").engine.startUp();
    await world.advance("1s");
    expect(states(world)).toEqual(["a running", "b running", "b running"]);
  });

  it("that keeps its containers through a restart gets them adopted", async () => {
    const { world, engine, before } = await oneNode();
    engine.shutDown({ liveRestore: true });
    await world.advance("5m");
    engine.startUp();
    await world.advance("2s");
    expect([states(world), world.fingerprint()]).toEqual([["a running"], before]);
  });

  it.each(["watching", "dead"])("brings back tasks that exited 0 as it stopped, with the agent %s", async (agent) => {
    const { world, host, engine } = await oneNode({ restart: { condition: "none" } });
    engine.exit(engine.running()[0], 0);
    await world.advance("100ms");
    if (agent === "dead") host.killAgent();
    engine.shutDown();
    engine.startUp();
    host.startAgent();
    await world.advance("2s");
    expect(states(world)).toEqual(["a running"]);
  });
});

describe("an agent", () => {
  it.each(["0s", "5m"])("that is dead for %s adopts its containers, and restarts none", async (duration) => {
    const { world, host, before } = await oneNode({ replicas: 2 });
    host.killAgent();
    await world.advance(duration);
    host.startAgent();
    await world.advance("2s");
    expect([states(world), world.fingerprint()]).toEqual([["a running", "a running"], before]);
  });

  it("starts its saved assignments after a reboot with no control plane, but for fenced ones", async () => {
    const { world, host } = await oneNode({ restart: { condition: "none" } });
    await deploy(world, { name: "db", fenceAfter: "1h" });
    world.controlPlane.stop();
    host.powerOff();
    host.powerOn();
    await world.advance("1m");
    expect(host.engine.running().map(({ service }) => service)).toEqual(["web"]);
  });

  it("doesn't start a saved replica that was replaced, when it can ask first", async () => {
    const { world, host, engine } = await oneNode();
    const [container] = engine.running();
    world.addHost("b");
    host.powerOff();
    await world.advance("20s");
    host.powerOn();
    await world.advance("5s");
    expect([container.starts, engine.containers.size]).toEqual([1, 0]);
  });

  it("is indifferent to the date, and to a clock that runs a little fast", async ({ onTestFinished }) => {
    const world = await aWorld([{ name: "a", clockRate: 1.05 }]);
    await deploy(world, { name: "db", fenceAfter: "10s" });
    const before = [world.fingerprint(), world.events()];
    onTestFinished(() => vi.useRealTimers());
    vi.useFakeTimers({ toFake: ["Date"] });
    for (const date of ["1970-01-02", "2099-01-01", "2001-01-01"]) {
      vi.setSystemTime(date);
      await world.advance("1m");
    }
    expect([world.fingerprint(), world.events()]).toEqual(before);
  });

  it("says that its disk is full, goes on working, and saves once there is room", async () => {
    const { world, host, before } = await oneNode();
    host.diskIsFull = true;
    await deploy(world, { name: "more" });
    expect(host.log).toContain(
      "error: can't save /data/assignments.json, and will keep trying: ENOSPC: no space left on device",
    );
    expect([world.fingerprint("web"), world.runningOn("more")]).toEqual([before, ["a"]]);
    host.diskIsFull = false;
    await world.advance("4s");
    expect(host.files.get("assignments.json")).toContain('"more"');
  });

  it("keeps its node through restarts on a full disk", async () => {
    const { world, host, before } = await oneNode();
    host.diskIsFull = true;
    for (let restarts = 0; restarts < 3; restarts++) {
      host.killAgent();
      host.startAgent();
      await world.advance("30s");
    }
    expect([world.events("node.down"), world.fingerprint()]).toEqual([[], before]);
  });

  it.each(["identity", "assignments", "history"])("names a damaged %s file, and loses no container", async (file) => {
    const { world, host, before } = await oneNode();
    host.killAgent();
    host.files.set(`${file}.json`, host.files.get(`${file}.json`).slice(0, 40));
    host.startAgent();
    await world.advance("30s");
    expect(host.log).toContain(`error: can't use /data/${file}.json: it isn't valid JSON`);
    expect([states(world), world.fingerprint()]).toEqual([["a running"], before]);
  });

  it.each([
    ["", "identity.json is damaged, and so is its copy"],
    ['{"format":2}', "a newer agent wrote /data/identity.json"],
  ])("touches nothing when both its identity files hold '%s'", async (text, message) => {
    const { world, host, before } = await oneNode();
    host.killAgent();
    host.files.set("identity.json", text).set("identity-copy.json", text);
    const files = new Map(host.files);
    host.startAgent();
    await world.advance("5s");
    expect(host.ending.message).toContain(message);
    expect([world.fingerprint(), host.files]).toEqual([before, files]);
  });
});
