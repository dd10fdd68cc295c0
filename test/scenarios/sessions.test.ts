import { describe, expect, it } from "vitest";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { allowForLateNews, aWorld, deploy, states, VOLUME } from "./world.ts";

const attended = (world, host) => [...world.host(host).sessions.attended.values()];
const reasons = (world) => world.controlPlane.sessionNotices.map(({ reason }) => reason);
const exec = (world, target, tokenId?) => world.openSession({ kind: "exec", target }, tokenId);
const run = (world, target) => world.openSession({ kind: "run", target });

async function news(world) {
  await world.advance("500ms");
  await allowForLateNews(world);
}

async function aService(spec = {}, hosts = ["a", "b"], options = {}) {
  const world = await aWorld(hosts, options);
  await deploy(world, { name: "web", replicas: 2, ...spec });
  await allowForLateNews(world);
  return world;
}

describe("a session", () => {
  it("finds its task by service, slot or id, also where names hold dots", async () => {
    const world = await aService();
    await deploy(world, { name: "web.eu", mode: "global" });
    await allowForLateNews(world);
    const [first, second] = world.tasks("web");
    expect(exec(world, "web").task).toEqual({ id: first.id, service: "web", slot: 1, node: first.node });
    expect(exec(world, "web.2").task.id).toBe(second.id);
    expect(exec(world, second.id).task.slot).toBe(2);
    expect(exec(world, "web.eu.b").task).toMatchObject({ service: "web.eu", slot: "b", node: "b" });
    expect(() => exec(world, "web.3")).toThrow("service web has no slot 3");
    expect(() => exec(world, "wbe")).toThrow("there is no service or task wbe");
  });

  it("reaches only its task's node, and only once its ticket is used", async () => {
    const world = await aService();
    const { id, task } = world.call("openSession", { kind: "exec", target: "web.1", id: "s" });
    await news(world);
    expect(attended(world, task.node)).toEqual([]);
    const { sessions } = world.controlPlane.wake();
    expect(sessions.admitClient(id)).toMatchObject({ ok: true, value: { node: task.node } });
    expect(sessions.admitClient(id)).toMatchObject({ ok: false, code: "unauthorized" });
    await news(world);
    expect(["a", "b"].filter((host) => attended(world, host).length > 0)).toEqual([task.node]);
    world.closeSession(id);
    await news(world);
    expect(attended(world, task.node)).toEqual([]);
  });

  it("whose ticket is never used is forgotten", async () => {
    const world = await aService();
    world.call("openSession", { kind: "run", target: "web", id: "s" });
    await world.advance("31s");
    expect(world.controlPlane.database.exec("SELECT key FROM sessions")).toEqual([]);
    expect(world.controlPlane.wake().sessions.admitClient("s").ok).toBe(false);
  });

  it("passes over a task that can't be entered, and says why when none can", async () => {
    const world = await aService({ mode: "global", replicas: undefined }, [{ name: "a", refusesSessions: true }, "b"]);
    expect(exec(world, "web").task.node).toBe("b");
    expect(() => exec(world, "web.a")).toThrow("is on node a, and its agent was started with --refuse-sessions");
    world.host("b").cut();
    await world.advance("15s");
    expect(() => exec(world, "web.b")).toThrow("task web.b isn't running: its state is lost, since node b is down");
    expect(reasons(world)).toEqual([expect.stringContaining("node b is out of reach: it is down")]);
    expect(world.openStats({ service: "web" }).missing).toContainEqual({
      node: "b",
      reason: expect.stringContaining("is down"),
    });
    await deploy(world, { name: "idle", replicas: 0 });
    expect(() => exec(world, "idle")).toThrow("idle has no task on any node");
  });

  it("ends when its token is revoked or expires, even after the cluster has slept", async () => {
    const world = await aService();
    const token = (expiresIn?) => world.call("createToken", { role: "deploy", keyId: "key", expiresIn }).token.id;
    const [revoked, kept] = [token(), token()];
    for (const id of [revoked, kept, token("2m")]) exec(world, "web.1", id);
    await world.advance("1m");
    world.controlPlane.loseMemory();
    world.call("removeToken", { id: revoked });
    expect(reasons(world)).toEqual(["the token was revoked"]);
    await world.advance("70s");
    expect(reasons(world)).toEqual(["the token was revoked", "the token has expired"]);
    expect([...attended(world, "a"), ...attended(world, "b")]).toHaveLength(1);
  });

  it("ends with its task, and not with a dry run", async () => {
    const world = await aService();
    exec(world, "web.2");
    world.call("planService", { name: "web", spec: { ...world.service("web").spec, replicas: 1 } });
    expect(reasons(world)).toEqual([]);
    world.update("web", { replicas: 1 });
    await world.advance("12s");
    expect(reasons(world)).toEqual(["task web.2 has stopped"]);
  });

  it("is an event that names the token, and a reader's stats can't flush the log", async () => {
    const world = await aService();
    const { id } = world.call("createToken", { role: "deploy", name: "ci", keyId: "key" }).token;
    const { task } = exec(world, "web", id);
    for (let count = 0; count < 10; count++) world.closeSession(world.openStats({}).id);
    expect(world.events("session").map(({ message }) => message)).toEqual([
      `deploy token ${id} (ci) opened a session of exec in web.1 on ${task.node}`,
      "MUSTER_ADMIN_TOKEN opened a session of stats",
    ]);
  });

  it("is limited in number, and stats take none of the others' room", async () => {
    const world = await aService();
    for (let count = 0; count < LIMITS.statsSessions; count++) world.openStats({});
    expect(() => world.openStats({})).toThrow("at most 32 readers of stats");
    for (let count = 0; count < LIMITS.sessionsPerNode; count++) exec(world, "web.1");
    expect(() => exec(world, "web.1")).toThrow("it has 32 sessions, which is the limit");
    expect(exec(world, "web").task.slot).toBe(2);
  });
});

describe("a one-off task", () => {
  it("is in every view and in no count of replicas, and goes with its session", async () => {
    const world = await aService({ replicas: 1 });
    const { id, task } = run(world, "web");
    await news(world);
    const { node } = task;
    expect(states(world)).toEqual([`${node} running`, `${node} running`]);
    expect(world.tasks("web").at(-1)).toMatchObject({ id: task.id, slot: task.slot, oneOff: true });
    expect(world.service("web")).toMatchObject({ running: 1, desired: 1, state: "converged" });
    expect(world.node(node)).toMatchObject({ running: 2, tasks: 2 });
    expect(world.call("getStatus").tasks.running).toBe(2);
    expect(world.call("getGrid").services[0].cells).toMatchObject([{ tasks: 2 }]);
    expect(exec(world, task.id).task.slot).toBe(task.slot);
    world.closeSession(id);
    expect(states(world)).toEqual([`${node} running`]);
    expect(reasons(world)).toEqual([`task web.${task.slot} has stopped`]);
  });

  it("has its service's secrets and network, and not its ports, names or own data", async () => {
    const world = await aWorld(["a"], { network: "wireguard" });
    world.saveValue("secret", "password", "hunter2");
    const mounts = [...VOLUME.mounts, { type: "bind", source: "/srv/fonts", target: "/fonts", readOnly: true }];
    const drawsTraffic = { ports: [{ target: 80 }], hostname: "db", networks: [{ name: "back", aliases: ["sql"] }] };
    await deploy(world, { name: "db", replicas: 0, secrets: [{ source: "password" }], mounts, ...drawsTraffic });
    expect(run(world, "db").omittedMounts).toEqual(["/data"]);
    await news(world);
    const [request] = attended(world, "a");
    const { ports, hostname, ...template } = request.oneOff.template;
    expect([ports, hostname]).toEqual([undefined, undefined]);
    expect(template).toMatchObject({ mesh: true, mounts: [{ target: "/fonts" }], secrets: [{ name: "password" }] });
    expect(template.networks).toEqual([{ name: "back" }]);
    expect(world.host("a").sessions.lackedBy(request)).toBeUndefined();
  });

  it("shares a volume that several replicas write to, at its home", async () => {
    const world = await aService(VOLUME);
    expect(run(world, "web")).toMatchObject({ omittedMounts: [], task: { node: world.tasks()[0].node } });
  });

  it("obeys constraints, holds a drain up, and ends with its service", async () => {
    const world = await aService({ replicas: 0, constraints: ["node.name==b"] });
    const { task } = run(world, "web");
    world.call("updateNode", { node: "b", availability: "drain" });
    expect(world.node("b").drain).toMatchObject({ done: false, reason: expect.stringContaining(task.slot) });
    expect(() => run(world, "web")).toThrow(/no node can run a task of web: a: .*constraint.*; b: the node is drained/);
    world.removeService("web");
    expect([reasons(world), states(world)]).toEqual([["service web was removed"], []]);
  });
});

it("stats follow a service's tasks from node to node, and name a node that can't be asked", async () => {
  const world = await aService({ replicas: 1, constraints: ["node.name==a"] }, [
    "a",
    "b",
    { name: "c", refusesSessions: true },
  ]);
  expect(world.openStats({ service: "web" })).toMatchObject({ nodes: ["a"], missing: [] });
  expect(world.call("openStats", { node: "c", id: "s" }).missing).toEqual([
    { node: "c", reason: "its agent was started with --refuse-sessions" },
  ]);
  await news(world);
  expect([attended(world, "a").length, attended(world, "b").length]).toEqual([1, 0]);
  world.update("web", { constraints: ["node.name==b"] });
  await world.advance("20s");
  expect([attended(world, "a").length, attended(world, "b").length]).toEqual([0, 1]);
});
