import { describe, expect, it, vi } from "vitest";
import { aWorld, deploy } from "./world.ts";

const NAMES = [..."abcd"];

async function aNetwork() {
  const world = await aWorld(NAMES, { network: "wireguard" });
  await deploy(world, { name: "shop_web", stack: "shop", mode: "global" });
  await world.advance("30s");
  return world;
}

const peersOf = (host) => host.network.sections.peers.map(({ node }) => node).sort();

/** Returns what gives the answers that the host has had since. */
function listenTo(host) {
  const post = vi.spyOn(host.link, "post");
  return () => post.mock.settledResults.flatMap(({ value }) => (value?.text ? JSON.parse(value.text) : []));
}

describe("a change of peers", () => {
  it("is sent as the difference", async () => {
    const world = await aNetwork();
    const answers = listenTo(world.host("a"));
    world.addHost("e");
    await world.advance("10s");
    world.call("removeNode", { node: "b", force: true });
    await world.advance("10s");
    expect(answers().flatMap(({ peers, peerChanges = {} }) => peers ?? Object.values(peerChanges))).toMatchObject([
      { remove: [], add: [expect.stringMatching(/^e /)] },
      { remove: ["b"], add: [] },
    ]);
    expect(peersOf(world.host("a"))).toEqual([..."acde"]);
  });

  it("is sent as the whole page once the control plane has forgotten the one that is held", async () => {
    const world = await aNetwork();
    world.host("a").cut();
    world.addHost("e");
    await world.advance("5s");
    world.controlPlane.redeploy();
    const answers = listenTo(world.host("a"));
    world.host("a").heal();
    await world.advance("20s");
    expect(answers().filter(({ peers }) => peers)).toHaveLength(1);
    expect(peersOf(world.host("a"))).toEqual([..."abcde"]);
  });
});

it("rings no node for a service with no replicas in a new stack, and all of them once it has one", async () => {
  const world = await aNetwork();
  const requests = world.hosts.map(({ link }) => link.record());
  world.apply({ name: "blog_web", stack: "blog", replicas: 0 });
  await world.advance("20s");
  expect(requests.flat()).toEqual([]);
  world.update("blog_web", { replicas: 1 });
  await world.advance("5s");
  expect(world.hosts.map(({ network }) => network.sections.mesh.stacks)).toEqual(NAMES.map(() => ["blog", "shop"]));
});
