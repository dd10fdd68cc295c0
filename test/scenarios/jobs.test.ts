import { describe, expect, it } from "vitest";
import { aWorld, settle, states } from "./world.ts";

const JOB = { name: "batch", mode: "job", image: "once:1" };
const starts = (world) => world.history.filter(({ line }) => line.endsWith(" starts")).length;
const finish = (world, code = 0) => {
  for (const { engine } of world.hosts) for (const container of engine.running()) engine.exit(container, code);
};

describe("a job", () => {
  it("runs each slot to completion, a few at a time, and gives its room back", async () => {
    const world = await aWorld(["a"]);
    world.apply({ ...JOB, replicas: 5, maxConcurrent: 2, resources: { reservations: { cpus: 1 } } });
    expect(world.tasks()[4]).toMatchObject({ slot: 5, run: 1, reason: "only 2 of the job's tasks may run at once" });
    let most = 0;
    await settle(world, () => {
      most = Math.max(most, world.node("a").reserved.cpus);
    });
    expect(world.service("batch")).toMatchObject({ state: "converged", completed: 5, job: { exitCode: 0 } });
    expect([most, world.node("a").reserved.cpus, starts(world)]).toEqual([2, 0, 5]);
  });

  it.each(["job", "global-job"])("(%s) never reruns completed work, whatever befalls its node", async (mode) => {
    const world = await aWorld(["a"]);
    world.apply({ ...JOB, mode });
    await settle(world);
    const host = world.host("a");
    host.powerOff();
    host.powerOn();
    await world.advance("5s");
    host.powerOff();
    await world.advance("5m");
    world.controlPlane.loseMemory();
    host.powerOn();
    await world.advance("1m");
    expect([states(world), starts(world)]).toEqual([["a completed"], 1]);
  });

  it("fails after its retries, with its exit code, and runs again on request", async () => {
    const world = await aWorld(["a"]);
    world.apply({ ...JOB, image: "crash:1", restart: { maxAttempts: 2 } });
    await settle(world);
    expect([world.service("batch"), starts(world)]).toMatchObject([
      { state: "blocked", job: { run: 1, exitCode: 1 } },
      3,
    ]);
    expect(world.call("getStatus").problems).toMatchObject([{ kind: "job-failed" }]);
    world.call("restartService", { name: "batch" });
    await settle(world);
    expect([world.service("batch").job.run, starts(world)]).toEqual([2, 6]);
  });

  it("moves when its node is lost, but only so often", async () => {
    const world = await aWorld(["a", "b", "c"]);
    for (const host of world.hosts) host.engine.onStart = () => world.time.after(50, () => host.powerOff());
    world.apply({ ...JOB, image: "web:1", restart: { maxAttempts: 1 } });
    await world.advance("5m");
    expect(world.tasks()).toMatchObject([
      { state: "failed", reason: "it lost its node 2 times, and may not be tried again" },
    ]);
    expect(world.node("c").status).toBe("ready");
  });

  it("fails when its image can't be had", async () => {
    const world = await aWorld(["a"]);
    world.apply({ ...JOB, image: "missing:1" });
    await settle(world);
    expect(world.service("batch")).toMatchObject({
      reason: expect.stringContaining("missing:1 not found"),
      job: { exitCode: 1 },
    });
  });

  it("isn't run again for a new version of its secret", async () => {
    const world = await aWorld(["a"]);
    world.saveValue("secret", "password", "first");
    world.apply({ ...JOB, secrets: [{ source: "password" }] });
    await settle(world);
    world.saveValue("secret", "password", "second");
    world.update("batch", { labels: { done: "yes" } });
    expect(world.service("batch")).toMatchObject({ job: { run: 1 }, staleValues: ["secret password"] });
  });

  it("that is global reaches a node that joins later", async () => {
    const world = await aWorld(["a"]);
    world.apply({ ...JOB, mode: "global-job" });
    await settle(world);
    world.addHost("b");
    await world.advance("6s");
    expect(states(world)).toEqual(["a completed", "b completed"]);
  });

  it("is left to finish on a drained node", async () => {
    const world = await aWorld(["a", "b"]);
    world.apply({ ...JOB, image: "web:1" });
    await world.advance("3s");
    expect(world.call("updateNode", { node: "a", availability: "drain" }).drain.reason).toBe(
      "job batch.1.run1 is left to finish",
    );
    finish(world);
    await world.advance("5s");
    expect([states(world), world.node("a").drain.done]).toEqual([["a completed"], true]);
  });
});

describe("a scheduled job", () => {
  const everyMinute = (fields = {}) => ({ ...JOB, schedule: { cron: "* * * * *", ...fields } });
  const runs = (world) => world.events("job.started").map(({ time }) => time.slice(11, 19));

  it("runs by the alarm, and keeps only its last runs", async () => {
    const world = await aWorld(["a"]);
    world.apply(everyMinute());
    expect(world.service("batch")).toMatchObject({
      state: "converged",
      job: { run: 0, nextRunAt: "2030-01-01T00:01:00.000Z" },
    });
    await world.advance("5m30s");
    expect(runs(world)).toEqual(["00:01:00", "00:02:00", "00:03:00", "00:04:00", "00:05:00"]);
    expect(world.tasks().map(({ run }) => run)).toEqual([3, 4, 5]);
    expect(world.host("a").engine.containers.size).toBe(3);
  });

  it.each([{ image: "missing:1" }, { resources: { reservations: { cpus: 99 } } }])(
    "is mended by a new spec when a run is stuck: %j",
    async (fault) => {
      const world = await aWorld(["a"]);
      world.apply({ ...everyMinute(), ...fault });
      await world.advance("70s");
      world.apply(everyMinute());
      await world.advance("1m");
      expect(states(world)).toEqual(["a completed", "a completed"]);
    },
  );

  it("keeps to its time zone across a change of the clocks", async () => {
    const world = await aWorld([]);
    world.apply({ ...JOB, replicas: 0, schedule: { cron: "0 9 30,31 3 *", timeZone: "Europe/Oslo" } });
    await world.advance("91d");
    expect(world.events("job.started").map(({ time }) => time)).toEqual([
      "2030-03-30T08:00:00.000Z",
      "2030-03-31T07:00:00.000Z",
    ]);
  });

  it("runs once for all the times that an outage made it miss", async () => {
    const world = await aWorld(["a"]);
    world.apply(everyMinute());
    world.controlPlane.stop();
    await world.advance("10m9s");
    world.controlPlane.start();
    await world.advance("1m");
    expect(runs(world)).toEqual(["00:10:10", "00:11:00"]);
  });

  it.each([
    [false, 1],
    [true, 3],
  ])("overlaps only if asked (%s), and otherwise runs once when the last run ends", async (allowOverlap, running) => {
    const world = await aWorld(["a"]);
    world.apply({ ...everyMinute({ allowOverlap }), image: "web:1" });
    if (allowOverlap) world.time.afterStep = () => {};
    await world.advance("3m10s");
    expect(world.runningOn()).toHaveLength(running);
    finish(world);
    await world.advance("20s");
    expect(runs(world)).toHaveLength(allowOverlap ? 3 : 2);
  });

  it.each([
    [{ cron: "61 * * * *" }, "schedule.cron:"],
    [{ cron: "0 0 30 2 *" }, "schedule.cron: names no time that is still to come"],
    [{ cron: "2031-01-01T00:00:00" }, "schedule.cron: must be a cron expression"],
    [{ timeZone: "Mars/Olympus" }, "schedule.timeZone: Mars/Olympus is not a time zone"],
  ])("is refused for %o", async (fields, message) => {
    const world = await aWorld([]);
    expect(() => world.apply(everyMinute(fields))).toThrow(message);
  });
});
