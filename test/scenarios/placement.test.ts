import { describe, expect, it } from "vitest";
import { aWorld, deploy, states } from "./world.ts";

const zoned = (zone, ...names) => names.map((name) => ({ name, labels: { zone } }));

describe("placement", () => {
  it("spreads replicas over nodes, and services over the emptiest", async () => {
    const world = await aWorld(["a", "b", "c"]);
    await deploy(world, { name: "web", replicas: 5 });
    await deploy(world, { name: "solo" });
    expect(world.runningOn("web")).toEqual(["a", "a", "b", "b", "c"]);
    expect(world.runningOn("solo")).toEqual(["c"]);
  });

  it("spreads by a label among nodes that are otherwise equal", async () => {
    const world = await aWorld([...zoned("east", "a", "b", "c"), ...zoned("west", "d", "e")]);
    await deploy(world, { name: "web", replicas: 4, spread: ["node.labels.zone"] });
    expect(world.runningOn()).toEqual(["a", "b", "d", "e"]);
  });

  it.each([
    ["node.labels.zone==EAST", ["a"]],
    ["node.labels.zone != east", ["b", "c"]],
    ["node.labels.constructor!=x", ["a", "b", "c"]],
    ["node.name==b", ["b"]],
    ["node.hostname!=b", ["a", "c"]],
    ["node.platform.os==linux", ["a", "b", "c"]],
    ["node.platform.arch==aarch64", ["c"]],
    ["node.platform.arch!=x86_64", ["c"]],
    ["node.datacenter==dc1", ["a", "b"]],
    ["node.datacenter==dc2,dc3", ["c"]],
    ["node.role==worker", ["a", "b", "c"]],
    ["node.role==manager", ["b"]],
    ["node.role!=worker", ["b"]],
    ["node.role!=manager", ["a", "c"]],
  ])("places by the constraint %s", async (constraint, nodes) => {
    const world = await aWorld([
      ...zoned("east", "a"),
      { name: "b", labels: { role: "manager" } },
      { name: "c", arch: "arm64", labels: { datacenter: "dc3" } },
    ]);
    await deploy(world, { name: "web", mode: "global", constraints: [constraint] });
    expect(world.runningOn()).toEqual(nodes);
  });

  it("adds CPU reservations exactly", async () => {
    const world = await aWorld([{ name: "a", cpus: 0.75 }]);
    await deploy(world, { name: "web", replicas: 7, resources: { reservations: { cpus: 0.125 } } });
    expect(world.service("web")).toMatchObject({ running: 6, reason: expect.stringContaining("not enough CPU") });
    expect(world.node("a").reserved.cpus).toBe(0.75);
  });

  it("sends two services that want one port to different nodes, and names the holder to a third", async () => {
    const world = await aWorld(["a", "b"]);
    for (const name of ["one", "two", "three"]) await deploy(world, { name, ports: [{ target: 80, published: 80 }] });
    expect(world.explain("three").map(({ reason }) => reason)).toEqual([
      "port 80/tcp is held by service one",
      "port 80/tcp is held by service two",
    ]);
  });

  it("gives each task its own dynamic port, and tells it the number", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web", replicas: 20, ports: [{ name: "http-api", target: 80 }] });
    const published = world.tasks().map(({ ports }) => ports[0].published);
    expect(new Set(published).size).toBe(20);
    expect(published.filter((port) => port < 20_000 || port > 31_999)).toEqual([]);
    const told = world
      .host("a")
      .engine.running()
      .map(({ launch }) => Number(launch.template.env.MUSTER_PORT_http_api));
    expect(told.sort()).toEqual(published.sort());
  });

  it("keeps to the limit per node, also when it is lowered", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web", replicas: 3, maxReplicasPerNode: 2 });
    expect(states(world)).toEqual(["- pending", "a running", "a running"]);
    world.update("web", { replicas: 2, maxReplicasPerNode: 1 });
    world.addHost("b");
    await world.advance("6s");
    expect(world.runningOn()).toEqual(["a", "b"]);
  });

  it("keeps a paused node's tasks and gives it no more", async () => {
    const world = await aWorld(["a", "b"]);
    await deploy(world, { name: "web", replicas: 2 });
    world.call("updateNode", { node: "a", availability: "pause" });
    await deploy(world, { name: "web", replicas: 4 });
    expect(world.runningOn()).toEqual(["a", "b", "b", "b"]);
  });

  it("drains replicas by starting their replacements first, and global tasks last", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web" });
    await deploy(world, { name: "logs", mode: "global", image: "logs:1" });
    world.addHost("b");
    await world.advance("3s");
    const from = world.history.length;
    world.call("updateNode", { node: "a", availability: "drain" });
    await world.advance("6s");
    expect(world.history.slice(from).flatMap(({ line }) => (/starts|exits/.test(line) ? line : []))).toEqual([
      "b: web.1 (web:1) starts",
      "a: web.1 (web:1) exits 0",
      "a: logs.a (logs:1) exits 0",
    ]);
  });

  it("evicts replicas from a node that loses the label they need", async () => {
    const world = await aWorld(zoned("east", "a"));
    await deploy(world, { name: "web", replicas: 2, constraints: ["node.labels.zone==east"] });
    world.call("updateNode", { node: "a", removeLabels: ["zone"] });
    await world.advance("1s");
    expect(states(world)).toEqual(["- pending", "- pending"]);
  });

  it("moves nothing when nodes are added", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, { name: "web", replicas: 3 });
    const before = world.fingerprint();
    world.addHost("b");
    await world.advance("1m");
    expect(world.fingerprint()).toEqual(before);
  });
});

describe("a replica that its node can't start", () => {
  it("moves on, but to no more than six nodes", async () => {
    const world = await aWorld([..."abcdefgh"]);
    world.host("a").engine.diskIsFull = true;
    await deploy(world, { name: "web" });
    await world.advance("10s");
    expect(world.runningOn()).toEqual(["b"]);

    for (const { engine } of world.hosts) engine.diskIsFull = true;
    await deploy(world, { name: "api" });
    await world.advance("2m");
    expect(world.events("task.assigned").filter(({ service }) => service === "api")).toHaveLength(6);
  });

  it("isn't placed where its CPU limit is above the cores", async () => {
    const world = await aWorld(["a"]);
    const { cpus } = world.host("a").capacity;
    await deploy(world, { name: "web", resources: { limits: { cpus: cpus + 1 } } });
    expect(world.service("web").reason).toContain(`not enough CPU: its limit is ${cpus + 1}, and the node has ${cpus}`);
  });
});
