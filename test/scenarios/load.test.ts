import { describe, expect, it, vi } from "vitest";
import { aWorld, deploy } from "./world.ts";

const downs = (world) => world.events("node.down").map(({ node }) => node);
const warnings = (world) => world.call("getStatus").warnings.map(({ kind }) => kind);

describe.each([{ polling: true }, { polling: false }])("on Cloudflare's clock, with %j", ({ polling }) => {
  it.each([4, 8, 9.6, 12, 30, 300])("a freeze of %d s takes down only the node that died in it", async (seconds) => {
    const world = await aWorld([..."abcde"], { hosted: true, polling });
    await deploy(world, { name: "web", mode: "global" });
    await world.advance("1m");
    // A rollout keeps timers running even where every node has a doorbell.
    world.update("web", { image: "web:2", update: { delay: "1m" } });
    await world.advance("5s");

    // Nothing is queued for it, so only its clock can tell it what has happened.
    world.controlPlane.freeze(seconds * 1_000);
    for (const host of world.hosts) host.cut();
    await world.advance(`${seconds * 1_000 + 100}ms`);
    for (const host of world.hosts.slice(1)) host.heal();
    await world.advance("15s");
    expect(downs(world)).toEqual(["a"]);
  });
});

describe("a control plane that falls behind", () => {
  /** As much work as 1,000 nodes give one that takes 9 ms a request, which is three times slower than measured. */
  it("marks only a dead node down as the network comes on, and that once it has caught up", async () => {
    const world = await aWorld([]);
    world.time.afterStep = () => {};
    for (let index = 0; index < 80; index++) world.addHost(`n${index}`);
    await world.advance("20s");
    world.controlPlane.requestCostMs = 112;
    world.call("updateCluster", { network: "wireguard" });
    await world.advance("5s");
    world.host("n0").powerOff();
    const isUp = () => world.hosts.slice(1).every(({ network }) => network.sections.peers.length >= 79);
    for (let seconds = 0; seconds < 120 && !isUp(); seconds += 5) await world.advance("5s");
    await world.advance("20s");
    expect([isUp(), downs(world), warnings(world)]).toEqual([true, ["n0"], []]);
  });

  it("keeps its agents' sockets, though the pongs come late", async () => {
    const world = await aWorld([..."abc"]);
    await deploy(world, { name: "web", mode: "global" });
    await world.advance("20s");
    world.controlPlane.requestCostMs = 3_000;
    const opened = world.hosts.map(({ link }) => vi.spyOn(link, "connect"));
    world.apply({ name: "api", mode: "global" });
    await world.advance("40s");
    expect([downs(world), opened.flatMap(({ mock }) => mock.calls)]).toEqual([[], []]);
    world.controlPlane.requestCostMs = 0;
    await world.advance("3m");
    expect([downs(world), world.runningOn("api")]).toEqual([[], ["a", "b", "c"]]);
  });

  it("says so, and sheds polls rather than answer them all too late", async () => {
    const world = await aWorld([], { polling: true });
    world.time.afterStep = () => {};
    const hosts = Array.from({ length: 100 }, (_, index) => world.addHost(`n${index}`));
    await world.advance("20s");
    world.controlPlane.requestCostMs = 90;
    await world.advance("1m");
    world.apply({ name: "web", mode: "global" });
    await world.advance("2m");
    expect([downs(world), warnings(world)]).toEqual([[], expect.arrayContaining(["behind"])]);
    expect(world.runningOn("web").length).toBeGreaterThan(90);
    hosts[0].powerOff();
    world.controlPlane.requestCostMs = 0;
    await world.advance("25s");
    expect([downs(world), warnings(world)]).toEqual([["n0"], ["no-doorbell"]]);
  });
});
