import { describe, expect, it } from "vitest";
import { aWorld, deploy, GIB, memory } from "./world.ts";

const WEB = {
  name: "web",
  mode: "global",
  network: "host",
  ports: [{ target: 8080 }, { target: 8081 }],
  constraints: ["node.labels.tier!=db"],
  ...memory(2 * GIB),
};

describe("nothing is forgotten", () => {
  it("starts a global service on a node that joins later", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, WEB);
    world.addHost("b");
    await world.advance("2s");
    expect(world.runningOn("web")).toEqual(["a", "b"]);
    expect(world.service("web")).toMatchObject({ running: 2, desired: 2, version: 1 });
  });

  const hog = (fields) => ({
    block: (world) => deploy(world, { name: "hog", constraints: ["node.name==b"], ...fields }),
    unblock: (world) => world.removeService("hog"),
  });
  const set = (change) => (world) => world.call("updateNode", { node: "b", ...change });
  const ways = {
    "its engine starts": {
      block: (world) => world.host("b").engine.shutDown(),
      unblock: (world) => world.host("b").engine.startUp(),
      reason: "can't reach the Docker engine",
    },
    "its label changes": {
      block: set({ addLabels: { tier: "db" } }),
      unblock: set({ removeLabels: ["tier"] }),
      reason: "constraint node.labels.tier!=db is not met: it is db",
    },
    "it is undrained": {
      block: set({ availability: "drain" }),
      unblock: set({ availability: "active" }),
      reason: "the node is drained",
    },
    "it is unpaused": {
      block: set({ availability: "pause" }),
      unblock: set({ availability: "active" }),
      reason: "the node is paused",
    },
    "it comes back from down": {
      block: (world) => world.host("b").cut(),
      unblock: (world) => world.host("b").heal(),
      reason: "the node is down",
    },
    "memory is freed": { ...hog(memory(3 * GIB)), reason: "not enough memory: it reserves 2 GiB, and 1 GiB is free" },
    "a port is freed": {
      ...hog({ ports: [{ target: 1, published: 8081 }] }),
      reason: "port 8081/tcp is held by service hog",
    },
  };

  it.each(Object.entries(ways))("says why a node lacks the task, and starts it when %s", async (_, way) => {
    const world = await aWorld(["a", "b"]);
    await way.block(world);
    await world.advance("11s");
    await deploy(world, WEB);
    expect(world.explain("web")).toEqual([
      { node: "a", placed: true, reason: "its task is running" },
      { node: "b", placed: false, reason: way.reason },
    ]);

    way.unblock(world);
    await world.advance("8s");
    expect(world.runningOn("web")).toEqual(["a", "b"]);
  });

  it("says that a global service runs nowhere, and why", async () => {
    const world = await aWorld([]);
    world.apply({ name: "web", mode: "global", constraints: ["node.role==manager"] });
    expect(world.service("web")).toMatchObject({ state: "blocked", reason: "the cluster has no nodes" });
    world.addHost("a");
    await world.advance("1s");
    expect(world.service("web").reason).toBe(
      "no node is eligible: constraint node.role==manager is not met: it has no label role (a)",
    );
  });

  it("matches a label by a pattern and by a range of versions", async () => {
    const world = await aWorld(["a"]);
    const constraints = ["node.name regexp ^[ab]$", "node.labels.cuda version >= 12.2"];
    world.apply({ name: "web", mode: "global", constraints });
    world.call("updateNode", { node: "a", addLabels: { cuda: "12.1" } });
    await world.advance("1s");
    expect(world.service("web").reason).toContain("constraint node.labels.cuda version >= 12.2 is not met: it is 12.1");
    world.call("updateNode", { node: "a", addLabels: { cuda: "12.10" } });
    await world.advance("10s");
    expect(world.service("web")).toMatchObject({ running: 1 });
  });

  it("gives an agent no spec that it would only half obey", async () => {
    const world = await aWorld([]);
    const { link } = world.addHost("old");
    const post = link.post.bind(link);
    link.post = (request) =>
      post({ ...request, body: JSON.parse(JSON.stringify(request.body).replace('"limits",', "")) });
    await deploy(world, { name: "plain", mode: "global" });
    await deploy(world, { name: "limited", mode: "global", resources: { limits: { cpus: 1 } } });
    expect(world.runningOn("plain")).toEqual(["old"]);
    expect(world.explain("limited")).toMatchObject([
      { placed: false, reason: "its agent doesn't support limits: upgrade it" },
    ]);
  });

  it("runs a process only where that is allowed", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "script", image: undefined, command: ["true"] });
    expect(world.explain("script")).toMatchObject([{ reason: "its agent wasn't started with --allow-process" }]);
  });
});
