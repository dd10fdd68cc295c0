import { describe, expect, it } from "vitest";
import { backUp, restore } from "./backups.ts";
import { anIngress, catchUp, domains, keys, SHOP, serve, untilAsked, WEB } from "./ingress.ts";
import { aWorld } from "./world.ts";

const MINUTE_MS = 60_000;
const STAGING = "https://staging.test/directory";

/** Heartbeats are few, so hours pass quickly. */
const SLOW = { downAfter: "10m" };

const minutesBetweenRequests = ({ internet: { requests } }) =>
  requests.slice(1).map(({ at }, index) => Math.floor((at - requests[index].at) / MINUTE_MS));

describe("a certificate", () => {
  it("is ordered once for three proxies, and reaches a fourth that joins", async () => {
    const world = await anIngress(["a", "b", "c"]);
    await serve(world);
    world.addHost("d");
    await world.advance("20s");
    expect(keys(world)).toEqual(Array(4).fill("key 1"));
    expect(world.internet.requests).toHaveLength(1);
    expect(domains(world)).toMatchObject([{ url: `https://${SHOP}`, state: "ready", reason: "", tasks: 1 }]);
  });

  it("waits for proxies that are starting, so the CA finds each of them", async () => {
    const world = await aWorld(["a", "b", "c"]);
    world.internet.records.set(SHOP, ["a", "b", "c"]);
    world.apply(WEB);
    world.enableIngress({ image: "slow:1" });
    await catchUp(world);
    expect(world.internet.requests).toMatchObject([{ isRefused: false }]);
  });

  it.each([
    ["nothing happens", () => {}],
    ["the object loses its memory", (world) => world.controlPlane.loseMemory()],
    ["the Worker is deployed", (world) => world.controlPlane.redeploy()],
  ])("is renewed after two thirds of its life, with nobody asking, when %s", async (_, disturb) => {
    const world = await anIngress(["a", "b"], { downAfter: "1m" });
    world.internet.lifetimeMs = 33 * MINUTE_MS;
    await serve(world);
    const running = world.fingerprint();
    await world.advance("10m");
    disturb(world);
    await world.advance("36m");
    expect(minutesBetweenRequests(world)).toEqual([22, 22]);
    expect(keys(world)).toEqual(["key 3", "key 3"]);
    expect(world.fingerprint()).toEqual(running);
  });

  it("is ordered anew from another directory, and served until that answers", async () => {
    const world = await anIngress();
    await serve(world);
    world.internet.caIsUp = false;
    world.enableIngress({ acmeDirectory: STAGING });
    await catchUp(world);
    expect(keys(world)).toEqual(["key 1"]);
    expect(domains(world)[0].reason).toMatch(/^the CA can't be reached.*; its certificate expires at/);
    world.internet.caIsUp = true;
    await world.advance("1m");
    expect(keys(world)).toEqual(["key 2"]);
    expect(domains(world)).toMatchObject([{ state: "ready", certificate: { issuer: "staging.test" } }]);
  });

  it("is reissued under a new account, and an order of the old one's is ignored", async () => {
    const world = await anIngress(["a", "b"]);
    await serve(world);
    world.enableIngress({ reissue: true });
    await untilAsked(world, 2);
    world.enableIngress({ reissue: true });
    expect(keys(world)).toEqual(["key 1", "key 1"]);
    await world.advance("1m");
    const { requests } = world.internet;
    expect(new Set(requests.map(({ account }) => account)).size).toBe(3);
    expect(keys(world)).toEqual(Array(2).fill(`key ${requests.length}`));
    expect(world.events("certificate.issued")).toHaveLength(2);
  });

  it("leaves the proxies with its domain, and needs no order when that or the ingress comes back", async () => {
    const world = await anIngress();
    await serve(world);
    await serve(world, { ...WEB, domains: undefined });
    expect(keys(world)).toEqual([undefined]);
    world.apply(WEB);
    world.disableIngress();
    await world.advance("20s");
    expect(world.host("a").proxy.files.size).toBe(0);
    world.enableIngress();
    await catchUp(world);
    expect(keys(world)).toEqual(["key 1"]);
    expect(world.internet.requests).toHaveLength(1);
  });

  it("survives an export and an import, and is renewed on time", async () => {
    const world = await anIngress(["a"], { downAfter: "1m" });
    world.internet.lifetimeMs = 15 * MINUTE_MS;
    await serve(world);
    const before = domains(world);
    restore(world, backUp(world));
    world.host("a").powerOff();
    world.host("a").powerOn();
    await world.advance("30s");
    expect([keys(world), domains(world)]).toEqual([["key 1"], before]);
    await untilAsked(world, 2);
    expect(minutesBetweenRequests(world)).toEqual([10]);
  });
});

describe("an order that fails", () => {
  it("is tried ever more rarely, and keeps no other host waiting", async () => {
    const world = await anIngress(["a"], SLOW);
    world.internet.refusals.set(SHOP, {});
    world.apply(WEB);
    await untilAsked(world, 4);
    expect(minutesBetweenRequests(world)).toEqual([2, 15, 60]);
    await serve(world, { ...WEB, name: "blog", domains: [{ host: "blog.example.com" }] });
    await world.advance("6m");
    expect(domains(world)).toMatchObject([
      { state: "ready" },
      { state: "failing", reason: "the CA won't issue for it", retryAt: expect.any(String) },
    ]);
  });

  it("waits for as long as the CA asks, even if its domain is removed and added again", async () => {
    const world = await anIngress(["a"], { downAfter: "1m" });
    world.internet.refusals.set(SHOP, { retryAfterMs: 20 * MINUTE_MS });
    await serve(world);
    await world.advance("1m");
    await serve(world, { ...WEB, domains: undefined });
    world.apply(WEB);
    await untilAsked(world, 2);
    expect(minutesBetweenRequests(world)).toEqual([20]);
  });

  it("names a wrong DNS record, and mends itself within five minutes of its correction", async () => {
    const world = await anIngress(["a", "b"], { downAfter: "1m" });
    world.internet.records.set(SHOP, ["a", "elsewhere"]);
    world.apply(WEB);
    await world.advance("25m");
    expect(domains(world)).toMatchObject([{ state: "failing", reason: expect.stringContaining("to elsewhere") }]);
    expect(world.internet.requests).toHaveLength(3);
    world.internet.records.set(SHOP, ["a", "b"]);
    await world.advance("6m");
    expect(keys(world)).toEqual(["key 4", "key 4"]);
  });

  it("names the node where port 80 is held, and doesn't ask the CA meanwhile", async () => {
    const world = await aWorld(["a", "b"]);
    world.host("b").engine.squattedPorts.add(80);
    world.internet.records.set(SHOP, ["a", "b"]);
    world.enableIngress();
    world.apply(WEB);
    await world.advance("3m");
    expect(domains(world)).toMatchObject([
      { state: "failing", reason: expect.stringMatching(/the proxy on b .*port 80/) },
    ]);
    expect(world.internet.requests).toEqual([]);
    world.host("b").engine.squattedPorts.clear();
    await world.advance("6m");
    expect(keys(world)).toEqual(["key 1", "key 1"]);
  });

  it("goes to another node as soon as its own is down", async () => {
    const world = await anIngress(["a", "b", "c"]);
    world.apply(WEB);
    await untilAsked(world, 1);
    world.host("a").powerOff();
    await world.advance("30s");
    expect(world.internet.requests.map(({ node }) => node)).toEqual(["a", "b"]);
    expect(keys(world)).toEqual([undefined, "key 2", "key 2"]);
  });

  const restartAgent = (world) => {
    world.host("a").killAgent();
    world.host("a").startAgent();
  };
  const addAgain = (world) => {
    world.removeService("web");
    world.apply(WEB);
  };
  const changeEmail = async (world) => {
    await world.advance("15s");
    world.enableIngress({ email: `${world.time.now}@example.com` });
  };

  it.each([
    ["its agent keeps restarting", restartAgent],
    ["its service keeps being made again", addAgain],
    ["the settings keep changing", changeEmail],
  ])("is refused at most four times in an hour though %s", async (_, disturb) => {
    const world = await anIngress();
    world.internet.validationMs = 8_000;
    world.internet.refusals.set(SHOP, {});
    world.apply(WEB);
    for (let round = 0; round < 8; round++) {
      const { length } = world.internet.requests;
      await world.time.run(20_000, () => world.internet.requests.length > length);
      await disturb(world);
    }
    expect(world.internet.requests).toHaveLength(4);
    const [{ state, retryAt }] = domains(world);
    expect(state).toBe("failing");
    expect(Date.parse(retryAt) - world.internet.requests[0].at).toBeGreaterThanOrEqual(60 * MINUTE_MS);
    world.enableIngress({ acmeDirectory: STAGING });
    await catchUp(world);
    expect(world.internet.requests).toHaveLength(5);
  });
});
