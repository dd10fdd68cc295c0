import { describe, expect, it } from "vitest";
import { aWorld, deploy, states } from "./world.ts";

const CHECK = { command: ["check"], interval: "1s", retries: 3 };

/** Returns as the task's container starts. */
async function justStarted(fields) {
  const world = await aWorld(["a"]);
  const host = world.host("a");
  world.apply({ name: "web", ...fields });
  await world.time.run(10_000, () => host.engine.running().length > 0);
  return { world, host, container: host.engine.running()[0] };
}

/** Each state that the task is in during this long, in order. */
async function statesDuring(world, durationMs) {
  const seen = [];
  await world.time.run(durationMs, () => {
    const { state } = world.tasks()[0];
    if (state !== seen.at(-1)) seen.push(state);
    return false;
  });
  return seen;
}

describe("a task with a health check", () => {
  it("is starting, with the check's output, and runs soon after the check can pass", async () => {
    const { world } = await justStarted({ image: "slow:1" });
    await world.advance("1900ms");
    expect(world.tasks()).toMatchObject([{ state: "starting", reason: expect.stringContaining("it is warming up") }]);
    await world.advance("500ms");
    expect(world.tasks()).toMatchObject([{ state: "running", restarts: 0 }]);
  });

  it("is given its start period and its retries, however often it is probed", async () => {
    const { world, container } = await justStarted({ image: "sick:1", healthcheck: { startPeriod: "20s" } });
    await world.advance("49s");
    expect(container).toMatchObject({ starts: 1, state: "running" });
    expect(container.probes).toBeLessThan(60);
    expect(await statesDuring(world, 2_000)).toContain("unhealthy");
    expect(world.tasks()).toMatchObject([{ state: "starting", restarts: 1 }]);
  });

  it("fails for good once it has used its restarts, however long each took", async () => {
    const { world } = await justStarted({ image: "sick:1", restart: { condition: "on-failure", maxAttempts: 1 } });
    await world.advance("70s");
    const reason = "its health check failed: it is sick, and has used its 1 restarts";
    expect(world.tasks()).toMatchObject([{ state: "failed", reason }]);
  });

  it("is restarted only for failures in a row", async () => {
    const { world, container } = await justStarted({ healthcheck: CHECK });
    for (const ailment of [undefined, "busy", undefined, "busy", undefined]) {
      container.ailment = ailment;
      await world.advance("2s");
    }
    expect(container.starts).toBe(1);
    container.ailment = "no database";
    await world.time.run(4_000, () => container.starts === 2);
    container.ailment = undefined;
    await world.advance("1s");
    const reason = "it was restarted because its health check failed: no database";
    expect(world.tasks()).toMatchObject([{ state: "running", restarts: 1, reason }]);
  });

  it("isn't reported anew for each probe's output", async () => {
    const { world, host, container } = await justStarted({ image: "sick:1" });
    const requests = host.link.record();
    await world.time.run(9_000, () => {
      container.ailment = `failed at ${world.time.now}`;
      return false;
    });
    expect(requests.filter(({ body }) => body.report).length).toBeLessThan(6);
  });

  it("stays running through a restart of the agent", async () => {
    const { world, host } = await justStarted({ image: "slow:1" });
    await world.advance("5s");
    host.killAgent();
    host.startAgent();
    expect(await statesDuring(world, 5_000)).toEqual(["running"]);
  });

  it("isn't blamed for an engine that can't be asked", async () => {
    const { world, host, container } = await justStarted({ healthcheck: { ...CHECK, interval: "200ms" } });
    await world.advance("3s");
    host.engine.shutDown({ liveRestore: true });
    await world.advance("2s");
    host.engine.startUp();
    await world.advance("5s");
    expect(container).toMatchObject({ starts: 1, state: "running" });
  });

  it("can have its image's check turned off", async () => {
    const { world, container } = await justStarted({ image: "sick:1", healthcheck: { disable: true } });
    await world.advance("1s");
    expect([states(world), container.probes]).toEqual([["a running"], 0]);
  });
});

describe("a shutdown delay", () => {
  it("passes between a task's showing as stopping and its signal", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web", shutdownDelay: "5s" });
    world.update("web", { replicas: 0 });
    await world.advance("4900ms");
    expect([states(world), world.runningOn()]).toEqual([["a stopping"], ["a"]]);
    await world.advance("600ms");
    expect([states(world), world.runningOn()]).toEqual([[], []]);
  });

  it.each([
    ["a fence", { fenceAfter: "10s" }, "10s"],
    ["a task that never served", { image: "sick:1" }, "500ms"],
  ])("gives way to %s", async (_, fields, duration) => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web", shutdownDelay: "1m", ...fields });
    world.update("web", { replicas: 0 });
    await world.advance(duration);
    expect(world.runningOn()).toEqual([]);
  });
});
