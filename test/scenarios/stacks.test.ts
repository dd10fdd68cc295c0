import { describe, expect, it } from "vitest";
import { ServiceSpec } from "../../schemas/spec/service-spec.ts";
import { aWorld, settle, states } from "./world.ts";

const config = (text) => ({ kind: "config", name: "site", sealed: btoa(text), fingerprints: [text] });
const FRONT = { name: "front", configs: [{ source: "site" }], dependsOn: [{ service: "store" }] };
const STORE = { name: "store", image: "slow:1" };

function apply(world, specs, { name = "shop", values = [config("one")], prune = false, dryRun = false } = {}) {
  const services = specs.map((spec) => ServiceSpec.parse({ image: "web:1", ...spec }));
  const plan = world.call("applyStack", { name, services, values, prune, dryRun });
  world.acknowledged.specs.clear();
  for (const { name, spec } of world.call("listServices", {}).items) world.acknowledged.specs.set(name, spec);
  return plan;
}
const actions = (plan) => [...plan.services, ...plan.configs].map(({ name, action }) => `${action} ${name}`);

describe("a stack", () => {
  it("starts in the order of its dependencies, and a second apply changes nothing", async () => {
    const world = await aWorld(["a"]);
    expect(actions(apply(world, [FRONT, STORE]))).toEqual(["create front", "create store", "create site"]);
    await world.time.run(10_000, () => world.runningOn("store").length > 0);
    expect(world.tasks("front")).toMatchObject([{ state: "pending", reason: "waiting for service store to start" }]);
    expect(world.service("front").state).toBe("converging");
    await settle(world);
    expect(world.call("listStacks")).toEqual([
      {
        name: "shop",
        services: ["front", "store"],
        running: 2,
        desired: 2,
        problem: null,
        release: { release: 1, state: "succeeded", reason: "" },
      },
    ]);

    const { commits } = world.controlPlane.database;
    expect(actions(apply(world, [FRONT, STORE]))).toEqual(["none front", "none store", "none site"]);
    expect(world.controlPlane.database.commits).toBe(commits);
  });

  it("scales a service at once, whatever becomes of its dependency", async () => {
    const world = await aWorld(["a"]);
    apply(world, [FRONT, STORE]);
    await settle(world);
    apply(world, [
      { ...FRONT, replicas: 2 },
      { ...STORE, image: "crash:1" },
    ]);
    await world.advance("10s");
    expect(states(world, "front")).toEqual(["a running", "a running"]);
  });

  it("waits for a job to complete, and is blocked when that fails", async () => {
    const world = await aWorld(["a"]);
    const migrate = { name: "store", mode: "job", image: "crash:1" };
    const front = { ...FRONT, dependsOn: [{ service: "store", condition: "completed" }] };
    apply(world, [front, migrate]);
    await settle(world);
    expect(world.service("front")).toMatchObject({
      state: "blocked",
      reason: "waiting for service store to complete, which is blocked",
    });
    apply(world, [front, { ...migrate, image: "once:1" }]);
    await settle(world);
    expect(world.runningOn("front")).toEqual(["a"]);
  });

  it("shows a plan without acting, rolls the users of a changed config, and prunes only when asked", async () => {
    const world = await aWorld(["a"]);
    apply(world, [FRONT, STORE]);
    await settle(world);
    const plan = apply(world, [FRONT, STORE], { values: [config("two")], dryRun: true });
    expect([actions(plan), world.service("front").revision]).toEqual([
      ["update front", "none store", "update site"],
      1,
    ]);
    expect(apply(world, [FRONT, STORE], { values: [config("two")] })).toEqual(plan);
    expect(world.service("front").revision).toBe(2);

    expect(apply(world, [STORE], { values: [] }).orphans).toEqual(["front"]);
    expect(actions(apply(world, [STORE], { values: [], prune: true }))).toEqual([
      "none store",
      "remove front",
      "remove site",
    ]);
    world.call("removeStack", { name: "shop" });
    world.acknowledged.specs.clear();
    await world.advance("2s");
    expect(world.controlPlane.database.sizes()).toMatchObject({
      services: 0,
      slots: 0,
      values: 0,
      blobs: 0,
      templates: 0,
    });
  });

  it("that is applied again after a rollback goes to its config's latest version", async () => {
    const world = await aWorld(["a"]);
    apply(world, [FRONT, STORE]);
    apply(world, [FRONT, STORE], { values: [config("two")] });
    world.rollBack("front");
    expect(world.service("front").staleValues).toEqual(["config site"]);
    expect(actions(apply(world, [FRONT, STORE], { values: [config("two")] }))).toEqual([
      "update front",
      "none store",
      "none site",
    ]);
    expect(world.service("front").staleValues).toEqual([]);
  });

  it.each([
    [
      [STORE, { ...FRONT, secrets: [{ source: "absent" }] }],
      "service front: secrets[0].source: there is no secret absent",
    ],
    [[FRONT], "dependsOn[0].service: there is no service store"],
    [[FRONT, { ...STORE, dependsOn: [{ service: "front" }] }], "it would wait for itself"],
    [[STORE, STORE], "service store is given twice"],
    [[STORE, { name: "loose" }], "service loose already exists, and belongs to no stack"],
  ])("is refused whole (%#)", async (specs, message) => {
    const world = await aWorld([]);
    world.apply({ name: "loose" });
    const { commits } = world.controlPlane.database;
    expect(() => apply(world, specs)).toThrow(message);
    expect([world.controlPlane.database.commits, world.call("listStacks")]).toEqual([commits, []]);
  });
});
