import { describe, expect, it } from "vitest";
import { apply, aShop, release, shop } from "./shop.ts";
import { aWorld, deploy, settle } from "./world.ts";

const problems = (world) => world.call("getStatus").problems.map(({ message }) => message);
const metric = (world, name) =>
  Number(new RegExp(`^muster_${name}.* (\\d+)$`, "m").exec(world.call("getMetrics"))?.[1]);

function watchAlerts(world) {
  world.call("createWebhook", { name: "chat", origin: "https://chat", sealedTarget: "" });
  return () =>
    world.controlPlane.receiver.messages.flatMap(({ alerts }) => alerts.map(({ type, names }) => `${type} ${names}`));
}

/** Each container of the host exits this long after each start. Returns what ends that. */
function crashAfter(world, lifeMs) {
  const { engine } = world.host("a");
  const { onStart } = engine;
  engine.onStart = (container) => {
    onStart(container);
    world.time.after(lifeMs, () => engine.exit(container, 137));
  };
  return () => Object.assign(engine, { onStart });
}

describe("a crash loop", () => {
  it.each([4, 12, 150])(
    "whose task lives %i s is a problem in every view, without a pause, until it is steady",
    async (seconds) => {
      const world = await aWorld(["a"]);
      const alerts = watchAlerts(world);
      const mend = crashAfter(world, seconds * 1_000);
      world.apply({ name: "web" });
      await world.advance(`${4 * seconds + 5}s`);
      for (let look = 0; look < 20; look++) {
        await world.advance(`${Math.round(seconds * 370)}ms`);
        if (look === 10) world.controlPlane.loseMemory();
        expect([problems(world), world.service("web").state]).toEqual([["service web keeps crashing"], "crashing"]);
      }
      const { reason, recentRestarts } = world.service("web");
      expect(reason).toMatch(new RegExp(`^web.1 has restarted ${recentRestarts} times: .*exited with code 137`));
      expect(world.tasks("web")).toMatchObject([{ crashLooping: true, restarts: recentRestarts }]);
      expect(world.call("getGrid").services).toMatchObject([{ state: "crashing", problem: "crash-loop" }]);
      expect([metric(world, "service_crash_looping"), metric(world, 'problems.*"crash-loop"')]).toEqual([1, 1]);

      mend();
      await world.advance(`${4 * seconds + 160}s`);
      expect(alerts().filter((alert) => /crashing|steady/.test(alert))).toEqual([
        "service.crashing web",
        "service.steady web",
      ]);
      expect([problems(world), world.service("web").state]).toEqual([[], "converged"]);
      await world.advance("10m");
      expect(world.service("web").recentRestarts).toBe(0);
    },
  );

  it("ends with the update that mends it, which is waited for as any other", async () => {
    const world = await aWorld(["a"]);
    const mend = crashAfter(world, 12_000);
    world.apply({ name: "web" });
    await world.advance("50s");
    mend();
    world.update("web", { image: "web:2" });
    expect(world.service("web")).toMatchObject({ state: "converging", problem: "crash-loop" });
    await settle(world);
    expect(world.service("web")).toMatchObject({ state: "converged", problem: null, recentRestarts: 0 });
  });

  it.each(["pause", "continue"])("of a canary is one too, when its update is to %s", async (failureAction) => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web", replicas: 2, update: { canary: 1, failureAction } });
    await settle(world);
    crashAfter(world, 12_000);
    world.update("web", { image: "web:2" });
    await world.advance("80s");
    expect(problems(world)).toEqual(["service web keeps crashing"]);
    expect(world.service("web")).toMatchObject({ crashLooping: 1, rollout: { failures: 1 } });
    expect(world.call("getGrid").services[0].cells).toMatchObject([{ state: "restarting" }]);
  });

  it("gets no all-clear from a restart that mends nothing, or from being scaled to nothing", async () => {
    const world = await aWorld(["a"]);
    const alerts = watchAlerts(world);
    crashAfter(world, 12_000);
    world.apply({ name: "web" });
    await world.advance("50s");
    world.call("restartService", { name: "web" });
    await world.advance("2m");
    world.update("web", { replicas: 0 });
    await world.advance("2m");
    expect(alerts().filter((alert) => !alert.startsWith("service.short"))).toEqual(["service.crashing web"]);
  });

  it("isn't two crashes, or those of a first start that then proves itself", async () => {
    const world = await aWorld(["a"]);
    const mend = crashAfter(world, 300);
    world.apply({ name: "web" });
    await world.time.run(20_000, () => world.tasks("web")[0].restarts >= 3);
    mend();
    await settle(world);
    expect(world.service("web").state).toBe("converged");
    const { engine } = world.host("a");
    for (const _ of [1, 2]) {
      engine.exit(engine.running("web")[0], 1);
      await world.advance("15s");
    }
    expect(world.service("web")).toMatchObject({ state: "converged", recentRestarts: 2 });
  });
});

describe("an update that rolled back by itself", () => {
  async function aRollback() {
    const world = await aWorld(["a"]);
    const alerts = watchAlerts(world);
    await deploy(world, { name: "web", update: { failureAction: "rollback" } });
    await settle(world);
    world.update("web", { image: "crash:1" });
    await world.advance("10m");
    expect([problems(world), alerts()]).toEqual([
      ["service web was rolled back from revision 2"],
      ["service.rolled-back web"],
    ]);
    expect(world.service("web")).toMatchObject({ state: "converged", problem: "rolled-back" });
    return world;
  }

  it("is a problem until it is dismissed", async () => {
    const world = await aRollback();
    world.call("dismissService", { name: "web" });
    world.controlPlane.loseMemory();
    expect(problems(world)).toEqual([]);
    expect(() => world.call("dismissService", { name: "web" })).toThrow("no automatic rollback to dismiss");
  });

  it("is a problem until the next update", async () => {
    const world = await aRollback();
    world.update("web", { image: "web:2" });
    await settle(world);
    expect(problems(world)).toEqual([]);
  });

  it.each([
    ["it is dismissed", (world) => world.call("dismissStack", { name: "shop" })],
    ["the old file is applied", (world) => apply(world, shop(1))],
    ["the next release", (world) => release(world, shop(3))],
  ])("is one problem and one alert for a whole stack, until %s", async (_, end) => {
    const world = await aShop();
    const alerts = watchAlerts(world);
    await release(world, shop(2, { worker: { image: "crash:2" } }), { rollbackOnFailure: true });
    expect([problems(world), alerts()]).toEqual([["release 2 of stack shop failed"], ["release.failed shop"]]);
    await end(world);
    expect(problems(world)).toEqual([]);
  });
});

describe("a scheduled job that fails", () => {
  it("is a problem also while its next run is under way, with one alert, and another when it recovers", async () => {
    const world = await aWorld(["a"]);
    const alerts = watchAlerts(world);
    const schedule = { cron: "*/15 * * * * *" };
    world.apply({ name: "backup", mode: "job", image: "long-crash:1", restart: { condition: "none" }, schedule });
    await world.time.run(120_000, () => world.service("backup").job.failedRuns === 2 && world.runningOn().length > 0);
    expect(problems(world)).toEqual(["service backup has failed with exit code 1, 2 runs in a row"]);
    expect([alerts(), metric(world, "service_failed_runs")]).toEqual([["job.failed backup"], 2]);
    world.update("backup", { image: "once:1" });
    await world.time.run(60_000, () => world.service("backup").job.failedRuns === 0);
    expect(world.call("getGrid").services[0].cells).toMatchObject([{ state: "completed", tasks: 1 }]);
    expect(world.node("a").finished).toBe(world.node("a").tasks);
    await world.advance("2s");
    expect([problems(world), alerts()]).toEqual([[], ["job.failed backup", "job.recovered backup"]]);
  });

  it("shows a run that is asked for during another as queued", async () => {
    const world = await aWorld(["a"]);
    world.apply({ name: "backup", mode: "job", image: "long-once:1", schedule: { cron: "0 0 1 1 *" } });
    expect(world.call("restartService", { name: "backup" }).job).toMatchObject({ run: 1, queued: false });
    await world.advance("3s");
    expect(world.call("restartService", { name: "backup" }).job).toMatchObject({ run: 1, queued: true });
    expect(world.call("getStatus").warnings).toContainEqual(expect.objectContaining({ kind: "job-overdue" }));
    await world.advance("10s");
    expect(world.service("backup").job).toMatchObject({ run: 2, queued: false });
  });
});

describe("a drained node", () => {
  it("is safe only once it has reported that nothing runs, though it was down and its task was pruned", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web", image: "stubborn:1" });
    world.host("a").cut();
    await world.advance("15s");
    world.call("updateNode", { node: "a", availability: "drain" });
    const unknown = { done: false, unknown: true, reason: "tasks may still be running there, since it is down" };
    expect(world.node("a").drain).toMatchObject(unknown);
    await world.advance("70s");
    expect([world.node("a").tasks, world.node("a").drain]).toMatchObject([0, unknown]);

    world.host("a").heal();
    const reasons = new Set();
    await world.time.run(60_000, () => {
      reasons.add(world.node("a").drain.reason);
      return world.node("a").drain.done;
    });
    expect([world.node("a").drain.done, world.runningOn()]).toEqual([true, []]);
    expect(reasons).toContain("web.1 is stopping");
  });

  it("isn't safe while its engine can't vouch for a task", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web" });
    world.host("a").engine.shutDown({ liveRestore: true });
    await world.advance("90s");
    world.call("updateNode", { node: "a", availability: "drain" });
    expect([world.node("a").drain, world.runningOn()]).toMatchObject([{ done: false, unknown: true }, ["a"]]);
  });
});

describe("when a node was last seen", () => {
  it("is unknown if it died while the control plane was away, and outlasts a restart if it was known", async () => {
    const world = await aWorld(["a", "b", "c"]);
    await world.advance("2m");
    world.host("a").powerOff();
    await world.advance("20s");
    const { lastSeen } = world.node("a");
    world.controlPlane.stop();
    world.host("b").powerOff();
    world.controlPlane.start();
    await world.advance("60s");
    world.controlPlane.loseMemory();
    await world.advance("10s");
    expect(world.nodes()).toMatchObject([
      { status: "down", lastSeen, lastSeenIsKnown: true },
      { status: "down", lastSeenIsKnown: false, reason: "it hasn't checked in since the control plane started" },
      { status: "ready", lastSeenIsKnown: true },
    ]);
    world.host("b").powerOn();
    await world.advance("10s");
    expect(world.node("b").lastSeenIsKnown).toBe(true);
  });
});

describe("a cluster with no nodes", () => {
  it("says how to add one, as a problem once it has been used", async () => {
    const world = await aWorld([]);
    const reason = expect.stringContaining("muster node add");
    expect(world.call("getStatus")).toMatchObject({ healthy: true, warnings: [{ kind: "no-nodes", reason }] });
    world.addHost("a");
    await world.advance("2s");
    void world.host("a").leave();
    await world.advance("5s");
    expect(world.call("getStatus")).toMatchObject({ healthy: false, problems: [{ kind: "no-nodes", reason }] });
  });
});

describe("a stack's count", () => {
  it.each([
    ["has completed", {}],
    ["waits for its first run", { schedule: { cron: "0 0 1 1 *" } }],
    ["has run on its schedule", { schedule: { cron: "0 * * * * *" } }],
    ["has run on every node", { mode: "global-job" }],
  ])("is whole with a job that %s", async (_, fields) => {
    const world = await aWorld(["a", "b"]);
    apply(world, [
      { name: "web", image: "web:1", replicas: 2 },
      { name: "report", mode: "job", image: "once:1", ...fields },
    ]);
    await world.time.run(70_000);
    await settle(world);
    expect(world.call("listStacks")).toMatchObject([{ running: 2, desired: 2 }]);
  });
});
