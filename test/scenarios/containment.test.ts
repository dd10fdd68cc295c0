import { describe, expect, it, onTestFinished, vi } from "vitest";
import * as subnets from "../../worker/core/mesh/subnets.ts";
import { State } from "../../worker/core/state/state.ts";
import { allowForLateNews, aWorld, deploy, states } from "./world.ts";

const BLOCKED = {
  state: "blocked",
  error: "a planted bug threw",
  reason: expect.stringContaining("a planted bug threw"),
};

async function aBrokenService(spec = {}) {
  const world = await aWorld(["a", "b", "c"]);
  world.call("createWebhook", { name: "chat", origin: "https://chat", sealedTarget: "" });
  await deploy(world, { name: "bad", replicas: 3, ...spec });
  await deploy(world, { name: "good", replicas: 3, fenceAfter: "20s" });
  world.brokenServices.add("bad");
  world.update("bad", { image: "web:2" });
  return world;
}

const alerts = (world, type) =>
  world.controlPlane.receiver.messages.flatMap((message) => message.alerts).filter((alert) => alert.type === type);

function spyOn(object, method, implementation) {
  const spy = vi.spyOn(object, method).mockImplementation(implementation);
  onTestFinished(() => spy.mockRestore());
  return spy;
}

describe("a throw while reconciling a service", () => {
  it("blocks it with the error in every view, raises an alert, and leaves its tasks running", async () => {
    const world = await aBrokenService();
    const before = world.fingerprint();
    await world.advance("1m");
    expect(world.service("bad")).toMatchObject({ ...BLOCKED, running: 3 });
    expect(world.call("getStatus").problems).toMatchObject([{ kind: "internal-error", service: "bad" }]);
    expect(world.events("error")).toMatchObject([{ type: "error.raised", service: "bad" }]);
    expect(alerts(world, "error.raised")).toMatchObject([{ names: ["bad"] }]);
    expect(world.fingerprint()).toEqual(before);
  });

  it("holds up no death, lease, update, export or restart", async () => {
    const world = await aBrokenService();
    world.controlPlane.redeploy();
    world.host("c").powerOff();
    world.update("good", { image: "web:2" });
    await world.advance("2m");
    expect(world.node("c").status).toBe("down");
    expect(world.service("good")).toMatchObject({ state: "converged", upToDate: 3 });
    expect(states(world, "bad")).toEqual(["a running", "b running", "c lost"]);
    expect(world.controlPlane.wake().backups.beginExport({ cluster: "default" }, ["key"]).ok).toBe(true);
    world.removeNode("c");
    expect(world.nodes()).toHaveLength(2);
  });

  it("doesn't keep the service from being removed, and its lease still holds", async () => {
    const world = await aBrokenService({ fenceAfter: "30s" });
    world.removeService("bad");
    expect(world.tasks("bad")).toEqual([]);
    world.brokenServices.clear();
    await deploy(world, { name: "bad", fenceAfter: "30s" });
    await allowForLateNews(world);
    expect(world.runningOn("bad")).toEqual([]);
    await world.advance("40s");
    expect(world.service("bad")).toMatchObject({ state: "converged", running: 1, error: null });
  });

  it("is tried again without a write, and ends by itself once the cause has gone", async () => {
    const world = await aBrokenService();
    await world.advance("1m");
    const { commits } = world.controlPlane.database;
    await world.advance("20m");
    expect(world.controlPlane.database.commits).toBe(commits);
    world.brokenServices.clear();
    await world.advance("6m");
    expect(world.service("bad")).toMatchObject({ state: "converged", upToDate: 3, error: null });
    expect(alerts(world, "error.cleared")).toMatchObject([{ names: ["bad"] }]);
  });
});

it("a throw that belongs to no service is a problem of the cluster's, and stops nothing else", async () => {
  const world = await aWorld(["a"]);
  world.time.afterStep = () => {};
  const spy = spyOn(subnets, "assignSubnets", () => {
    throw new Error("no subnets");
  });
  world.addHost("b");
  await deploy(world, { name: "web", mode: "global" });
  expect(world.runningOn()).toEqual(["a", "b"]);
  expect(world.call("getStatus").problems).toMatchObject([{ kind: "internal-error", service: null }]);
  spy.mockRestore();
  await world.advance("20s");
  expect(world.call("getStatus").healthy).toBe(true);
});

it("a request that throws half way names the error, changes nothing, and doesn't put a death off", async () => {
  const world = await aWorld(["a", "b"], { polling: true });
  await deploy(world, { name: "web", mode: "global" });
  world.time.afterStep = () => {};
  const { putRollout } = State.prototype;
  spyOn(State.prototype, "putRollout", function (name, rollout) {
    if (rollout?.revision === 2) throw new Error("no rollouts");
    putRollout.call(this, name, rollout);
  });
  world.host("b").powerOff();
  for (let second = 0; second < 12; second++) {
    expect(() => world.update("web", { image: "web:2" })).toThrow("changed nothing: no rollouts");
    await world.advance("1s");
  }
  expect(world.service("web")).toMatchObject({ revision: 1, image: "web:1" });
  expect(world.node("b").status).toBe("down");
});

describe("a node whose dynamic ports are all taken", () => {
  const ports = (count) => Array.from({ length: count }, (_, index) => ({ target: index + 1 }));

  async function aFullNode(update) {
    const world = await aWorld(["a"]);
    world.time.afterStep = () => {};
    await deploy(world, { name: "web", replicas: 2, ports: ports(1), update });
    world.apply({ name: "many", replicas: 47, ports: ports(250) });
    await deploy(world, { name: "rest", ports: ports(248) });
    return world;
  }

  it.each(["stop-first", "start-first"])("restarts a service %s, on the ports that it gives up", async (order) => {
    const world = await aFullNode({ delay: "2s", order });
    world.call("restartService", { name: "web" });
    await world.advance("30s");
    expect(world.service("web")).toMatchObject({ state: "converged", upToDate: 2, error: null });
    const taken = world.tasks().flatMap((task) => task.ports.map(({ published }) => published));
    expect([taken.length, new Set(taken).size]).toEqual([12_000, 12_000]);
  });

  it("takes a task that needs none of them, and says why it takes no other", async () => {
    const world = await aFullNode();
    await deploy(world, { name: "fixed", ports: [{ target: 80, published: 80 }] });
    await deploy(world, { name: "late", ports: ports(1) });
    await allowForLateNews(world);
    expect(world.service("fixed").running).toBe(1);
    expect(world.service("late").reason).toContain("no dynamic port is free");
  });
});
