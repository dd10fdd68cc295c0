import { describe, expect, it } from "vitest";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { apply } from "./shop.ts";
import { allowForLateNews, aWorld, deploy } from "./world.ts";

async function oneTask() {
  const world = await aWorld(["a"]);
  await deploy(world, { name: "web" });
  const host = world.host("a");
  return { world, host, engine: host.engine, container: host.engine.running()[0] };
}

/** Returns a function that gives the lines that come within a while. */
function open(world, selection = {}, operation = "openLogs") {
  const { id } = world.call(operation, { name: "web", ...selection });
  const texts = [];
  let cursor = 0;
  let isReading = false;
  return async (durationMs = 2_000) => {
    for (let waitedMs = 0; waitedMs < durationMs; waitedMs += 100) {
      await world.advance("100ms");
      if (isReading) continue;
      isReading = true;
      world.controlPlane.wake().readLogs({ cluster: "default" }, id, cursor, ({ value }) => {
        texts.push(...value.lines.map(({ text }) => text));
        cursor = value.cursor;
        isReading = false;
      });
    }
    return texts.splice(0);
  };
}

describe("logs", () => {
  it("are followed through a restart, and into tasks that start later", async () => {
    const { world, engine, container } = await oneTask();
    for (const text of ["old", "recent"]) engine.print(container, text);
    const read = open(world, { follow: true, tail: 1 });
    expect(await read()).toEqual(["recent"]);
    engine.print(container, "dying");
    engine.exit(container, 1);
    world.update("web", { replicas: 2 });
    expect(await read()).toEqual(["dying"]);
    for (const one of engine.running()) engine.print(one, `from ${one.slot}`);
    expect((await read()).sort()).toEqual(["from 1", "from 2"]);
  });

  it("come whole and in order from a flood, to a reader that is slow, over a link that is bad", async () => {
    const { world, host, engine, container } = await oneTask();
    const flood = Array.from({ length: 20_000 }, (_, index) => `${index} ${"x".repeat(100)}`);
    for (const text of flood) engine.print(container, text);
    const requests = host.link.record();
    const read = open(world);
    await world.advance("5s");
    expect(new Set(requests.flatMap(({ url, body }) => (url.includes("logs") ? body.sequence : []))).size).toBeLessThan(
      20,
    );
    world.rates = { ...world.rates, repeatedMessage: 0.2 };
    expect(await read(15_000)).toEqual(flood);
  });

  it("of the largest stack are followed by one reader", async () => {
    const world = await aWorld(["a", "b"]);
    // The checks read every service at every step.
    world.time.afterStep = () => {};
    const names = Array.from({ length: LIMITS.servicesPerStack }, (_, index) => `s${index}`).sort();
    apply(
      world,
      names.map((name) => ({ name, image: "web:1" })),
    );
    await world.advance("15s");
    const allSay = (word) => {
      for (const { engine } of world.hosts)
        for (const one of engine.running()) engine.print(one, `${word} ${one.service}`);
      return names.map((name) => `${word} ${name}`);
    };
    const past = allSay("old");
    const read = open(world, { name: "shop", follow: true }, "openStackLogs");
    expect((await read(15_000)).sort()).toEqual(past);
    const news = allSay("new");
    expect((await read()).sort()).toEqual(news);
  });

  it("go on after a long loss of the connection", async () => {
    const world = await aWorld(["a"], { pruneAfter: "1h" });
    await deploy(world, { name: "web" });
    const { engine, link } = world.host("a");
    const [container] = engine.running();
    const read = open(world, { follow: true });
    engine.print(container, "before");
    expect(await read()).toEqual(["before"]);
    link.cutOutward = link.cutInward = true;
    engine.print(container, "during");
    expect(await read(180_000)).toEqual([]);
    link.cutOutward = link.cutInward = false;
    expect(await read(60_000)).toEqual(["during"]);
  });

  it("stop being sent when the reader has gone", async () => {
    const { world, host, engine, container } = await oneTask();
    const { id } = world.call("openLogs", { name: "web", follow: true });
    await world.advance("1s");
    world.call("closeLogs", { id });
    await world.advance("5s");
    const requests = host.link.record();
    engine.print(container, "unheard");
    await world.advance("5s");
    expect(requests.filter(({ url }) => url.includes("logs"))).toEqual([]);
  });
});

describe("a slot's last failure", () => {
  async function crash(world, engine, text) {
    const [container] = engine.running();
    engine.print(container, text);
    engine.exit(container, 1);
    await world.advance("2s");
    engine.print(container, "since then");
  }

  it("can be read after a restart and after an update, for a day", async () => {
    const { world, engine } = await oneTask();
    await crash(world, engine, "panic");
    expect(await open(world, { previous: true })()).toEqual(["panic"]);
    await deploy(world, { name: "web", image: "web:2" });
    expect(await open(world, { previous: true })()).toEqual(["panic"]);
    expect([world.tasks().length, engine.containers.size, engine.kept.size]).toEqual([1, 1, 1]);

    const [kept] = engine.kept.values();
    kept.failedAt -= 86_400_000 - 60_000;
    await world.advance("30s");
    expect(engine.kept.size).toBe(1);
    await world.advance("1m");
    expect(engine.kept.size).toBe(0);
  });

  it("gives way to the next, and goes when the node leaves", async () => {
    const { world, host, engine } = await oneTask();
    for (const image of ["web:2", "web:3"]) {
      await crash(world, engine, `before ${image}`);
      await deploy(world, { name: "web", image });
      await allowForLateNews(world);
    }
    expect([await open(world, { previous: true })(), engine.kept.size]).toEqual([["before web:3"], 1]);
    const leaving = host.leave();
    await world.advance("2s");
    await leaving;
    expect([engine.containers.size, engine.kept.size]).toEqual([0, 0]);
  });

  it("is one for all of a scheduled job's runs", async () => {
    const world = await aWorld(["a"]);
    const job = { mode: "job", image: "crash:1", restart: { condition: "none" }, schedule: { cron: "* * * * *" } };
    world.apply({ name: "web", ...job });
    await world.advance("15m30s");
    expect(world.host("a").engine.kept.size).toBe(1);
  });
});
