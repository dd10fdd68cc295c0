import { describe, expect, it } from "vitest";
import type { World } from "../simulator/world/world.ts";
import { aWorld, deploy, settle, states } from "./world.ts";

const [SECOND, MINUTE, HOUR, DAY] = [1_000, 60_000, 3_600_000, 86_400_000];
/** A hibernating object can't see this one, and only a ring saves its nodes. Troubled doorbells lose that ring. */
const UNSEEN_STEPS = process.env.DOORBELLS === "troubled" ? [] : [8 * SECOND];
/** These differ from an hour's only in what they overtake, which has nothing to do with doorbells. */
const OTHER_STEPS = process.env.DOORBELLS ? [] : [3 * DAY, -4 * MINUTE, -3 * DAY];
const STEPS = [3 * SECOND, ...UNSEEN_STEPS, HOUR, -8 * SECOND, -HOUR, ...OTHER_STEPS];

const WAYS: Record<string, (world: World, byMs: number) => void> = {
  "as it runs": ({ controlPlane }, byMs) => controlPlane.stepClock(byMs),
  "with an alarm that keeps its delay": ({ controlPlane }, byMs) => controlPlane.stepClock(byMs, { movesAlarm: false }),
  "as it loses its memory": ({ controlPlane }, byMs) => {
    controlPlane.loseMemory();
    controlPlane.stepClock(byMs);
  },
  "across a restart": ({ controlPlane }, byMs) => {
    controlPlane.stop();
    controlPlane.stepClock(byMs);
    controlPlane.start();
  },
};
const CASES = Object.entries(WAYS).flatMap(([way, step]) =>
  STEPS.map((byMs) => ({ way, byMs, step: (world: World) => step(world, byMs) })),
);

/** Read from storage, since a request would wake the object. */
const stored = ({ controlPlane }: World, type: string) =>
  controlPlane.database.exec("SELECT node FROM events WHERE type = ?", type).map(({ node }) => node);

/** Their pings are out of step, as in any real cluster. */
async function threeIdleNodes() {
  const world = await aWorld([]);
  for (const name of ["a", "b", "c"]) {
    world.addHost(name);
    await world.advance("1100ms");
  }
  await deploy(world, { name: "web", replicas: 3 });
  await world.advance("40s");
  return world;
}

/** Runs as a client that keeps asking would have it, and says how long it took. */
async function timeUntil(world: World, limitMs: number, done: () => boolean): Promise<number> {
  const began = world.time.now;
  while (!done() && world.time.now - began < limitMs) await world.advance("1s");
  return world.time.now - began;
}

describe.each(CASES)("when the control plane's clock steps by $byMs ms $way", ({ byMs, step }) => {
  it("marks no live node down, whenever it is next asked", async () => {
    for (const askAfter of ["0s", "1200ms", "2400ms", "20s"]) {
      const world = await threeIdleNodes();
      const before = world.fingerprint();
      step(world);
      await world.advance(askAfter);
      world.nodes();
      await world.advance("6m");
      expect([stored(world, "node.down"), world.fingerprint()]).toEqual([[], before]);
    }
  });

  it("marks a dead node down within three downAfters of waking", async () => {
    const world = await threeIdleNodes();
    world.host("c").powerOff();
    step(world);
    world.nodes();
    await world.advance("31s");
    expect(stored(world, "node.down")).toEqual(["c"]);
  });

  it("keeps a schedule by the new time", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "tick", mode: "job", image: "once:1", schedule: { cron: "* * * * *" } });
    await world.advance("150s");
    const before = stored(world, "job.started").length;
    step(world);
    world.nodes();
    await world.advance("5m");
    expect(stored(world, "job.started").length - before).toBeOneOf([4, 5, 6]);
    const untilNextMs = Date.parse(world.service("tick").job?.nextRunAt ?? "") - world.controlPlane.wallTime;
    expect(untilNextMs).toBeGreaterThan(0);
    expect(untilNextMs).toBeLessThanOrEqual(MINUTE);
  });

  // That no two copies ever run is checked at every step.
  it.each(["1s", "14s"])("waits out a lease, and no longer, %s after its node was cut off", async (cutFor) => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "db", image: "stubborn:1", fenceAfter: "30s", stopGracePeriod: "5m" });
    world.host("a").cut();
    await world.advance(cutFor);
    step(world);
    await timeUntil(world, 70 * SECOND, () => states(world).includes("b running"));
    expect(world.runningOn()).toEqual(["b"]);
  });

  it("lets a rollout finish", async () => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "web", replicas: 2 });
    world.update("web", { image: "slow:2", update: { deadline: "5s", monitor: "20s", delay: "5s" } });
    const began = world.time.now;
    await world.advance("1s");
    step(world);
    await settle(world);
    expect(world.service("web")).toMatchObject({ revision: 2, rollout: { state: "completed", failures: 0 } });
    expect(world.time.now - began).toBeGreaterThan(50 * SECOND);
    expect(world.time.now - began).toBeLessThan(2 * MINUTE);
  });

  it("holds the brake for its five minutes, and shows wall-clock times", async () => {
    const world = await aWorld([..."abcd"]);
    await deploy(world, { name: "web", replicas: 4 });
    const { createdAt } = world.service("web");
    for (const name of "abc") world.host(name).powerOff();
    await world.advance("1m");
    step(world);
    await world.advance("10s");

    const endsInMs = Date.parse(world.call("getCluster").brake?.until ?? "") - world.controlPlane.wallTime;
    const tookMs = await timeUntil(world, 6 * MINUTE, () => world.runningOn().length === 4);
    expect(Math.abs(tookMs - 4 * MINUTE)).toBeLessThan(20 * SECOND);
    expect(Math.abs(tookMs - endsInMs)).toBeLessThan(8 * SECOND);
    expect(Math.abs(Date.parse(world.node("d").lastSeen) - world.controlPlane.wallTime)).toBeLessThan(10 * SECOND);

    world.apply({ name: "later" });
    const wallTime = new Date(world.time.now + byMs).toISOString();
    expect([world.service("web").createdAt, world.service("later").createdAt]).toEqual([createdAt, wallTime]);
    expect(world.events("service.created").at(-1)?.time).toBe(wallTime);
  });
});

describe("when the control plane's clock steps back", () => {
  it("finds a dead node unasked, once another's sync has woken it", async () => {
    const world = await threeIdleNodes();
    world.host("c").powerOff();
    world.controlPlane.stepClock(-HOUR);
    await world.time.run(330 * SECOND);
    expect([stored(world, "node.down"), world.runningOn().length]).toEqual([["c"], 3]);
  });

  it("doesn't repeat the run that it has just made", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "nightly", mode: "job", image: "once:1", schedule: { cron: "1 0 * * *" } });
    await world.advance("70s");
    world.controlPlane.stepClock(-MINUTE);
    world.nodes();
    await world.advance("3m");
    expect(stored(world, "job.started")).toHaveLength(1);
  });

  it("gives a token the life that was asked for", async () => {
    const world = await aWorld(["a"]);
    world.controlPlane.stepClock(-DAY);
    const { token } = world.call("createToken", { role: "read", keyId: "key", expiresIn: "1h" });
    expect(Date.parse(token.expiresAt ?? "") - world.controlPlane.wallTime).toBe(HOUR);
    expect(world.call("listTokens")).toContainEqual(token);
  });
});

it.skipIf(process.env.DOORBELLS).each([HOUR, -HOUR])("comes to rest again after a step of %i ms", async (byMs) => {
  const world = await threeIdleNodes();
  const { controlPlane } = world;
  controlPlane.stepClock(byMs);
  world.nodes();
  await world.advance("1m");
  const written = () => controlPlane.database.exec("SELECT total_changes()");
  const before = written();
  await world.advance("10m");
  expect([controlPlane.isIdle, written()]).toEqual([true, before]);
});
