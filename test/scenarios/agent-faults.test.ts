import { describe, expect, it } from "vitest";
import { aWorld, deploy, states } from "./world.ts";

it("fences a task whose start is never answered", async () => {
  const world = await aWorld(["a"]);
  const host = world.host("a");
  host.engine.startsHang = true;
  await deploy(world, { name: "db", fenceAfter: "10s" });
  expect(world.runningOn()).toEqual(["a"]);
  host.cut();
  await world.advance("10s");
  expect(world.runningOn()).toEqual([]);
});

it("finishes a leave that the engine held up, though the cluster has forgotten the node", async () => {
  const world = await aWorld(["a"], { forgetAfter: "2m" });
  const host = world.host("a");
  const { joinToken } = host;
  await deploy(world, { name: "web", mode: "global" });
  host.engine.shutDown({ liveRestore: true });
  const refused = expect(host.leave()).rejects.toThrow("can't remove web.a");
  await world.advance("10m");
  await refused;
  expect(world.nodes()).toEqual([]);

  Object.assign(host, { joinToken });
  host.engine.startUp();
  host.startAgent();
  await world.advance("5s");
  expect([host.ending, world.nodes(), host.engine.containers.size, host.files.size]).toEqual(["left", [], 0, 0]);
});

describe("a job's task", () => {
  async function running(fields = {}) {
    const world = await aWorld(["a"]);
    const host = world.host("a");
    world.apply({ name: "batch", mode: "job", ...fields });
    await world.time.run(10_000, () => host.engine.running().length > 0);
    return { world, host, engine: host.engine, container: host.engine.running()[0] };
  }

  it("isn't complete because it exited 0 a moment before its engine went", async () => {
    const { world, engine, container } = await running();
    await world.advance("1s");
    engine.exit(container, 0);
    await world.advance("700ms");
    engine.shutDown();
    await world.advance("1s");
    engine.startUp();
    await world.advance("5s");
    expect([states(world), world.runningOn()]).toEqual([["a running"], ["a"]]);
  });

  it("stays complete through a reboot that comes before the control plane has heard", async () => {
    const { world, host, engine, container } = await running();
    host.cut();
    await world.advance("1s");
    engine.exit(container, 0);
    await world.advance("2s");
    host.powerOff();
    host.powerOn();
    await world.advance("2s");
    host.heal();
    await world.advance("10s");
    expect([states(world), container.starts, engine.containers.size]).toEqual([["a completed"], 1, 1]);
  });

  it("isn't run again because the agent died before it heard of the start", async () => {
    const { world, host, container } = await running({ image: "once:1" });
    host.killAgent();
    await world.advance("1s");
    host.startAgent();
    await world.advance("5s");
    expect([states(world), container.starts]).toEqual([["a completed"], 1]);
  });

  it("uses up its restarts even if each run is long", async () => {
    const { world, engine, container } = await running({ restart: { maxAttempts: 2 } });
    for (let run = 0; run < 3; run++) {
      await world.advance("1m");
      engine.exit(container, 7);
    }
    await world.advance("5s");
    expect(world.tasks()).toMatchObject([{ state: "failed", restarts: 2, exitCode: 7 }]);
  });
});
