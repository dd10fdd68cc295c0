import { describe, expect, it } from "vitest";
import {
  acknowledge,
  apply,
  aShop,
  hostOf,
  imagesOf,
  needs,
  outcomes,
  recordStarts,
  release,
  releases,
  shop,
  value,
} from "./shop.ts";
import { aWorld, settle } from "./world.ts";

const OLD_WEB = ["web:1", "web:1", "web:1"];
const NEW_WEB = ["web:2", "web:2", "web:2"];
const FAILS = { migrate: { image: "long-crash:2" } };

describe.each([
  ["a service that isn't restarted", {}],
  ["a job", { mode: "job" }],
])("a release whose migration is %s", (_, kind) => {
  const at = (tag, changes = {}) => shop(tag, { ...changes, migrate: { ...kind, ...changes.migrate } });

  it("goes out in the order that its plan shows, though the control plane forgets all", async () => {
    const world = await aShop({ migrate: kind });
    const [starts, before] = [recordStarts(world), world.fingerprint("web")];
    const plan = apply(world, at(2, { db: { image: "slow-db:2" } }));
    expect(plan.order).toEqual([["db"], ["migrate"], ["web"], ["worker"]]);
    expect(plan.services.filter(({ runs }) => runs)).toMatchObject([{ name: "migrate", waitsFor: ["db"] }]);
    await world.time.run(60_000, () => imagesOf(world, "migrate").length > 0);
    world.controlPlane.loseMemory();
    await world.advance("6s");
    expect([world.service("migrate").state, world.fingerprint("web")]).toEqual(["converging", before]);
    expect(world.service("web")).toMatchObject({ state: "converging", rollout: { waitsFor: ["migrate"] } });
    await settle(world, () => {
      if (imagesOf(world, "worker").includes("worker:2")) expect(world.service("web").upToDate).toBe(3);
    });
    expect(starts()).toEqual(["db slow-db:2", "migrate long-once:2", "web web:2", "worker worker:2"]);
    expect(outcomes(world)).toEqual(["succeeded", "succeeded"]);
  });

  it("leaves the old tasks when that fails, and tries it again when the same file is applied", async () => {
    const world = await aShop({ migrate: kind });
    const before = world.fingerprint();
    await release(world, at(2, FAILS));
    expect(world.fingerprint()).toEqual(before);
    for (const name of ["web", "worker"])
      expect(world.service(name)).toMatchObject({
        state: "blocked",
        reason: "waiting for service migrate to complete, which is blocked",
      });
    expect(releases(world).at(-1)).toMatchObject({
      state: "failed",
      reason: expect.stringMatching(/^migrate\.1.* has failed/),
    });
    expect(world.call("getStatus").problems[0].message).toBe("release 2 of stack shop has failed");

    const plan = apply(world, at(2, FAILS));
    expect(plan.services.map(({ action, runs }) => [action, runs])).toEqual([
      ["none", false],
      ["update", true],
      ["none", false],
      ["none", false],
    ]);
    await world.time.run(60_000, () => imagesOf(world, "migrate").length > 0);
    expect(imagesOf(world, "web")).toEqual(OLD_WEB);
    for (const { engine } of world.hosts) for (const container of engine.running("migrate")) engine.exit(container, 0);
    await settle(world);
    expect([imagesOf(world, "web"), outcomes(world)]).toEqual([NEW_WEB, ["succeeded", "failed", "succeeded"]]);
  });

  it("holds what depends on it through a service that hasn't changed", async () => {
    const world = await aShop({ migrate: kind });
    await release(world, at(2, { ...FAILS, web: { image: "web:1" } }));
    expect([imagesOf(world, "worker"), world.service("web").state]).toEqual([["worker:1"], "converged"]);
  });

  it("isn't run again for a new password", async () => {
    const migrate = { secrets: [{ source: "password" }] };
    const world = await aShop({ migrate: { ...kind, ...migrate } }, { values: [value("secret", "password", "one")] });
    const starts = recordStarts(world);
    expect(world.saveValue("secret", "password", "two").staleServices).toEqual([]);
    expect((await release(world, at(1, { migrate }))).order).toEqual([]);
    expect(starts()).toEqual([]);
  });

  it("runs again for a new script in a config", async () => {
    const migrate = { configs: [{ source: "sql" }] };
    const world = await aShop({ migrate: { ...kind, ...migrate } }, { values: [value("config", "sql", "one")] });
    const starts = recordStarts(world);
    await release(world, at(1, { migrate, web: { image: "web:2" } }), { values: [value("config", "sql", "two")] });
    expect(starts()).toEqual(["migrate long-once:1", "web web:2"]);
  });
});

describe("a release that waits", () => {
  async function aWaitingShop(web = {}) {
    const world = await aShop();
    await release(world, shop(2, { ...FAILS, web }));
    return world;
  }

  it("has lost and drained replicas replaced, and new ones made, at the old revision", async () => {
    const world = await aWaitingShop();
    hostOf(world, "web").powerOff();
    await world.advance("30s");
    world.call("updateNode", { node: hostOf(world, "web").name, availability: "drain" });
    world.call("scaleService", { name: "web", replicas: 4 });
    acknowledge(world);
    await world.advance("30s");
    expect(imagesOf(world, "web")).toEqual([...OLD_WEB, "web:1"]);
    expect(new Set(world.runningOn("web")).size).toBe(1);
  });

  it("keeps the replicas that it would take away", async () => {
    const world = await aWaitingShop({ replicas: 1 });
    expect(imagesOf(world, "web")).toEqual(OLD_WEB);
    await release(world, shop(3, { web: { replicas: 1 } }));
    expect(imagesOf(world, "web")).toEqual(["web:3"]);
  });

  it("is replaced by a newer one, and what it brought never starts", async () => {
    const world = await aShop();
    const starts = recordStarts(world);
    apply(world, shop(2));
    await world.advance("3s");
    await release(world, shop(3));
    expect(starts()).toEqual(["migrate long-once:2", "migrate long-once:3", "web web:3", "worker worker:3"]);
    expect(releases(world).slice(1)).toMatchObject([
      { state: "overtaken", reason: "release 3 overtook it" },
      { state: "succeeded" },
    ]);
  });

  it("is undone by the old file without a restart of what waited", async () => {
    const world = await aWaitingShop();
    const before = world.fingerprint();
    await release(world, shop(1));
    expect([world.fingerprint(), outcomes(world).at(-1)]).toEqual([before, "succeeded"]);
  });

  it("doesn't hold a direct update, or a resume", async () => {
    const world = await aWaitingShop();
    world.update("web", { image: "web:9" });
    world.call("resumeService", { name: "worker" });
    await settle(world);
    expect([imagesOf(world, "web"), imagesOf(world, "worker")]).toEqual([["web:9", "web:9", "web:9"], ["worker:2"]]);
    expect(releases(world).at(-1)).toMatchObject({
      state: "overtaken",
      reason: expect.stringContaining("service web was updated directly"),
    });
  });

  it("isn't let go by a restart, a secret's new version, a label or the network", async () => {
    const web = { secrets: [{ source: "password" }] };
    const world = await aShop({ web }, { values: [value("secret", "password", "one")] });
    await release(world, shop(2, { ...FAILS, web }));
    world.call("restartService", { name: "web" });
    world.saveValue("secret", "password", "two");
    world.update("web", { labels: { team: "shop" } });
    world.call("updateCluster", { network: "wireguard" });
    await world.advance("60s");
    expect(imagesOf(world, "web")).toEqual(OLD_WEB);
  });

  it("goes on, and succeeds after all, when its migration is restarted and completes", async () => {
    const world = await aWaitingShop();
    world.call("restartService", { name: "migrate" });
    await world.time.run(60_000, () => imagesOf(world, "migrate").length > 0);
    for (const { engine } of world.hosts) for (const container of engine.running("migrate")) engine.exit(container, 0);
    await world.advance("40s");
    expect([imagesOf(world, "web"), outcomes(world)]).toEqual([NEW_WEB, ["succeeded", "succeeded"]]);
  });

  it.each([
    ["migration", { migrate: { image: "long-crash:2", update: { failureAction: "rollback" } } }],
    ["web service", { web: { image: "crash:2", update: { failureAction: "rollback" } } }],
  ])("stays held when its %s rolls back by itself", async (_, changes) => {
    const world = await aShop();
    const starts = recordStarts(world);
    await release(world, shop(2, changes));
    expect([imagesOf(world, "web"), imagesOf(world, "worker")]).toEqual([OLD_WEB, ["worker:1"]]);
    expect(starts()).not.toContain("migrate long-once:1");
    expect(world.service("worker").reason).toContain("which was rolled back");
    expect(world.call("getStatus").healthy).toBe(false);
  });

  it("has a schedule go on with the old image", async () => {
    const report = (tag) => ({
      image: `once:${tag}`,
      mode: "job",
      schedule: { cron: "*/10 * * * * *" },
      ...needs("migrate", "completed"),
    });
    const world = await aShop({ report: report(1) });
    const starts = recordStarts(world);
    apply(world, shop(2, { ...FAILS, report: report(2) }));
    await world.advance("40s");
    expect(starts().filter((start) => start.startsWith("report"))).toEqual(["report once:1"]);
    apply(world, shop(2, { report: report(2) }));
    await world.advance("40s");
    expect(starts().at(-1)).not.toBe("report once:1");
    expect(starts()).toContain("report once:2");
  });
});

describe("a migration that is no job", () => {
  async function aRunningMigration() {
    const elsewhere = { migrate: { constraints: ["node.name!=a"] } };
    const world = await aShop(elsewhere);
    const starts = [];
    const { onStart } = world;
    world.onStart = (host, container) => {
      onStart(host, container);
      if (container.service === "migrate") starts.push(host.name);
    };
    apply(world, shop(2, elsewhere));
    await world.time.run(60_000, () => world.service("migrate").upToDate === 1);
    return { world, starts, applyAgain: () => release(world, shop(2, elsewhere)) };
  }

  it("fails the release if its node is lost, and runs nowhere else until the file is applied again", async () => {
    const { world, starts, applyAgain } = await aRunningMigration();
    world.host(starts[0]).powerOff();
    await world.advance("2m");
    expect([starts.length, imagesOf(world, "web"), outcomes(world).at(-1)]).toEqual([1, OLD_WEB, "failed"]);
    const plan = await applyAgain();
    expect(plan.order).toEqual([["migrate"], ["web"], ["worker"]]);
    expect(plan.services[2]).toMatchObject({ action: "none", waitsFor: ["migrate"], replaces: { length: 3 } });
    expect([starts.length, imagesOf(world, "web")]).toEqual([2, NEW_WEB]);
  });

  it.each([
    ["is drained while it runs", (world, node) => world.call("updateNode", { node, availability: "drain" })],
    ["is lost after it has completed", (world, node) => settle(world).then(() => world.host(node).powerOff())],
  ])("runs once if its node %s", async (_, trouble) => {
    const { world, starts, applyAgain } = await aRunningMigration();
    await trouble(world, starts[0]);
    await world.advance("2m");
    expect((await applyAgain()).order).toEqual([]);
    expect([starts.length, imagesOf(world, "web")]).toEqual([1, NEW_WEB]);
    expect(world.service("migrate")).toMatchObject({ state: "converged", completed: 1, problem: null });
  });

  it("doesn't fail a release whose file no longer has it", async () => {
    const world = await aShop();
    await release(world, shop(2, FAILS));
    await release(world, shop(2, { migrate: null, web: needs("db") }), { rollbackOnFailure: true });
    expect([imagesOf(world, "web"), outcomes(world).at(-1)]).toEqual([NEW_WEB, "succeeded"]);
  });
});

describe("a dependency", () => {
  it("hasn't rolled out while a drain leaves its old task until last", async () => {
    const world = await aWorld(["a"]);
    await release(world, shop(1));
    world.call("updateNode", { node: "a", availability: "drain" });
    apply(world, shop(2, { db: { image: "slow-db:2" } }));
    await world.advance("10s");
    expect([imagesOf(world, "db"), world.service("db").rollout.state]).toEqual([["slow-db:1"], "updating"]);
  });

  it("need only have started, if that is its condition", async () => {
    const world = await aShop({ migrate: null, web: needs("db", "started") });
    apply(world, shop(2, { db: { image: "sick:2" }, migrate: null, web: needs("db", "started") }));
    await world.advance("30s");
    expect(imagesOf(world, "web")).toEqual(NEW_WEB);
  });

  it("hasn't started while its container is made, and won't start", async () => {
    const world = await aShop({ migrate: null, web: needs("db", "started") });
    const before = imagesOf(world, "web");
    const { engine } = world.host(world.runningOn("db")[0]);
    const start = engine.start.bind(engine);
    engine.start = (id, launch) =>
      launch.template.image === "db:2" ? Promise.reject(new Error("no such user")) : start(id, launch);
    apply(world, shop(2, { db: { image: "db:2" }, migrate: null, web: needs("db", "started") }));
    await world.advance("15s");
    expect([world.tasks().some(({ reason }) => reason === "no such user"), imagesOf(world, "web")]).toEqual([
      true,
      before,
    ]);
  });

  it.each([
    ["has a schedule", { image: "crash:1", mode: "job", schedule: { cron: "0 0 1 1 *" } }],
    ["has no replicas", { image: "crash:1", replicas: 0 }],
  ])("holds nothing up if it %s", async (_, other) => {
    const world = await aShop();
    await release(world, shop(2, { other, web: needs("other", "completed") }));
    expect([imagesOf(world, "web"), outcomes(world).at(-1)]).toEqual([NEW_WEB, "succeeded"]);
  });

  it("holds nothing up if it is unchanged and has been ready, though its node is now down", async () => {
    const world = await aShop();
    world.host(world.runningOn("db")[0]).powerOff();
    await world.advance("30s");
    const plan = await release(world, shop(1, { web: { image: "web:2" } }));
    expect([plan.order, imagesOf(world, "web"), outcomes(world).at(-1)]).toEqual([[["web"]], NEW_WEB, "succeeded"]);
  });
});

describe("an apply", () => {
  it("that changes nothing shares the release that is under way, and a dry run writes nothing", async () => {
    const world = await aShop();
    const { commits } = world.controlPlane.database;
    const plan = apply(world, shop(2), { dryRun: true });
    expect(world.controlPlane.database.commits).toBe(commits);
    expect(apply(world, shop(2))).toEqual(plan);
    expect([plan.release, apply(world, shop(2)).release]).toEqual([2, 2]);
  });

  it("with a tag's digest restarts only what is pinned to another", async () => {
    const world = await aShop();
    const { registry } = world.hosts[0].engine;
    registry.push("web:1");
    const digests = ["web", "worker"].map((service) => ({ service, digest: registry.digestOf(`${service}:1`) }));
    const before = world.fingerprint("worker");
    const plan = await release(world, shop(1), { digests });
    expect(plan.services.filter(({ action }) => action !== "none")).toMatchObject([
      { name: "web", changes: [{ field: "digest" }] },
    ]);
    expect([world.service("web").digest, world.fingerprint("worker")]).toEqual([digests[0].digest, before]);
    expect(apply(world, shop(1), { digests }).order).toEqual([]);
  });
});
