import { describe, expect, it } from "vitest";
import { aShop, imagesOf, outcomes, release, releases, shop } from "./shop.ts";
import { aWorld, settle } from "./world.ts";

async function aCanary(update = {}, fields = { replicas: 3 }) {
  const world = await aWorld(["a", "b", "c"]);
  world.apply({ name: "web", ...fields, update: { canary: 1, ...update } });
  await settle(world);
  expect(world.service("web").state).toBe("converged");
  world.update("web", { image: "web:2" });
  await settle(world);
  await world.advance("20s");
  return world;
}

const web = (world) => imagesOf(world, "web");
const hostRunning = (world, image) =>
  world.hosts.find(({ engine }) => engine.running("web").some(({ launch }) => launch.template.image === image));

function crashCanary(world) {
  const { engine } = hostRunning(world, "web:2");
  engine.exit(
    engine.running("web").find(({ launch }) => launch.template.image === "web:2"),
    1,
  );
}

describe("a rollout with canaries", () => {
  it.each([
    ["replicas", {}, { replicas: 3 }],
    ["replicas that all go at once", { parallelism: 0, order: "start-first" }, { replicas: 3 }],
    ["a global service", {}, { mode: "global" }],
  ])("updates that many, is held in every view, and goes on when promoted: %s", async (_, update, fields) => {
    const world = await aCanary(update, fields);
    expect(web(world)).toEqual(["web:1", "web:1", "web:2"]);
    const reason = "revision 2 runs on 1 canary, and the rest wait until it is promoted";
    expect(world.service("web")).toMatchObject({ state: "held", reason, upToDate: 1, rollout: { canaries: 1 } });
    expect(world.call("getStatus")).toMatchObject({ healthy: true, services: { held: 1 } });
    expect(world.call("getStatus").warnings).toContainEqual({
      kind: "canary",
      service: "web",
      message: "service web is held",
      reason,
    });
    expect(world.explain("web").filter((row) => row.reason.includes("to be promoted"))).toHaveLength(2);

    world.controlPlane.loseMemory();
    world.call("promoteService", { name: "web" });
    await settle(world);
    expect([web(world), world.service("web").state]).toEqual([Array(3).fill("web:2"), "converged"]);
    expect(() => world.call("promoteService", { name: "web" })).toThrow("it has no canaries that wait");
  });

  it("is ended by a rollback, which restarts only the canary", async () => {
    const world = await aCanary();
    const before = world.fingerprint();
    world.rollBack("web");
    await settle(world);
    expect(web(world)).toEqual(Array(3).fill("web:1"));
    expect(world.fingerprint().filter((container) => before.includes(container))).toHaveLength(2);
  });

  it.each(["web:1", "web:2"])("keeps its share when the node of a %s is lost, and when it is scaled", async (image) => {
    const world = await aCanary();
    hostRunning(world, image).powerOff();
    world.update("web", { replicas: 4 });
    await world.advance("40s");
    expect([web(world), world.service("web").state]).toEqual([["web:1", "web:1", "web:1", "web:2"], "held"]);
  });

  it("isn't promoted by a restart or by the next update", async () => {
    const world = await aCanary();
    world.call("restartService", { name: "web" });
    await settle(world);
    expect(web(world)).toEqual(["web:1", "web:1", "web:2"]);
    world.update("web", { image: "web:3" });
    await settle(world);
    expect(web(world)).toEqual(["web:1", "web:1", "web:3"]);
  });

  it("rolls back, if it is set to, when a canary fails long after it proved itself", async () => {
    const world = await aCanary({ failureAction: "rollback" });
    crashCanary(world);
    await world.advance("20s");
    expect([web(world), world.service("web").rollout]).toMatchObject([Array(3).fill("web:1"), { rolledBackFrom: 2 }]);
  });

  it("otherwise pauses then, and is held again when it is resumed", async () => {
    const world = await aCanary();
    crashCanary(world);
    await world.advance("20s");
    expect(() => world.call("promoteService", { name: "web" })).toThrow("web.1 didn't stay up");
    world.call("resumeService", { name: "web" });
    await world.advance("20s");
    expect([web(world), world.service("web").state]).toEqual([["web:1", "web:1", "web:2"], "held"]);
  });

  it("holds nothing if all replicas are canaries, or for a plain restart", async () => {
    const world = await aCanary({ canary: 3 });
    expect([web(world), world.service("web").state]).toEqual([Array(3).fill("web:2"), "converged"]);
    world.update("web", { update: { canary: 1 } });
    world.call("restartService", { name: "web" });
    await settle(world);
    expect(world.service("web")).toMatchObject({ state: "converged", upToDate: 3 });
  });

  it("holds its release, and what depends on it", async () => {
    const changes = { web: { update: { canary: 1 } } };
    const world = await aShop(changes);
    expect((await release(world, shop(2, changes))).services[2]).toMatchObject({ name: "web", canaries: 1 });
    expect(releases(world).at(-1)).toMatchObject({ state: "held", reason: "the canaries of web wait to be promoted" });
    expect([imagesOf(world, "worker"), world.service("worker").state]).toEqual([["worker:1"], "held"]);
    world.call("promoteService", { name: "web" });
    await settle(world);
    expect([imagesOf(world, "worker"), outcomes(world)]).toEqual([["worker:2"], ["succeeded", "succeeded"]]);
  });
});
