import { describe, expect, it, vi } from "vitest";
import { aWorld, deploy } from "./world.ts";

const tooMany = (seconds) => ({ status: 429, text: "Too Many Requests", retryAfterMs: seconds * 1_000 });
const gapsOf = (times) => times.slice(1).map((time, index) => time - times[index]);

/** The time of each call from now on. */
function timesOf(world, link, method) {
  const [times, original] = [[], link[method].bind(link)];
  vi.spyOn(link, method).mockImplementation((request) => {
    times.push(world.time.now);
    return original(request);
  });
  return times;
}

describe.each([
  [2, 2_000],
  [20, 20_000],
  [600, 60_000],
])("an agent that gets a 429 with Retry-After: %i", (seconds, waitMs) => {
  it("waits that long to sync, up to a minute, and stays ready by its pings", async () => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "web", mode: "global" });
    const before = world.fingerprint("web");
    const syncs = timesOf(world, world.host("a").link, "post");
    world.controlPlane.impostor = tooMany(seconds);
    world.apply({ name: "api", mode: "global" });
    await world.advance("200s");
    expect(Math.min(...gapsOf(syncs))).toBeGreaterThanOrEqual(waitMs);
    expect(Math.max(...gapsOf(syncs))).toBeLessThan(waitMs + 3_400);
    expect(world.call("getStatus").warnings).toMatchObject([{ message: "2 nodes were told to wait: a, b" }]);

    world.controlPlane.impostor = undefined;
    await world.advance("70s");
    expect([world.events("node.down"), world.call("getStatus").warnings]).toEqual([[], []]);
    expect([world.fingerprint("web"), world.runningOn("api")]).toEqual([before, ["a", "b"]]);
  });

  it("waits that long to open a socket, and polls meanwhile", async () => {
    const world = await aWorld(["a"]);
    const { controlPlane } = world;
    vi.spyOn(controlPlane, "connect").mockImplementation((_token, _id, _peer, reply) =>
      reply(undefined, tooMany(seconds)),
    );
    const attempts = timesOf(world, world.host("a").link, "connect");
    controlPlane.redeploy();
    await world.advance("200s");
    expect(attempts.length).toBeGreaterThan(2);
    expect(Math.min(...gapsOf(attempts))).toBeGreaterThanOrEqual(waitMs);
    expect(world.events("node.down")).toEqual([]);
  });

  it("waits that long to join", async () => {
    const world = await aWorld([]);
    world.controlPlane.impostor = tooMany(seconds);
    const attempts = timesOf(world, world.addHost("a").link, "post");
    await world.advance("200s");
    expect(attempts.length).toBeGreaterThan(2);
    expect(Math.min(...gapsOf(attempts))).toBeGreaterThanOrEqual(waitMs);
  });
});

it("finds on time a node that dies while it waits", async () => {
  const world = await aWorld(["a", "b"]);
  await world.advance("10s");
  world.controlPlane.impostor = tooMany(600);
  world.apply({ name: "api", mode: "global" });
  await world.advance("20s");
  world.host("a").powerOff();
  await world.advance("11s");
  expect(world.events("node.down")).toMatchObject([{ node: "a" }]);
});

it("marks no polling node down for the second that an overloaded control plane asks of it", async () => {
  const world = await aWorld(["a"], { polling: true, downAfter: "1s" });
  await world.advance("5s");
  const receive = world.controlPlane.receive.bind(world.controlPlane);
  const statuses = new Set();
  vi.spyOn(world.controlPlane, "receive").mockImplementation((route, token, body, reply) => {
    const repeat = JSON.stringify({ ...JSON.parse(body), sequence: 1 });
    for (let status = 0; status !== 429; ) receive(route, token, repeat, (answer) => ({ status } = answer));
    receive(route, token, body, (answer) => {
      statuses.add(answer.status);
      reply(answer);
    });
  });
  await world.advance("10s");
  expect([[...statuses], world.events("node.down")]).toEqual([[429], []]);
});
