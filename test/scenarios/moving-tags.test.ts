import { describe, expect, it } from "vitest";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { FEATURES } from "../../schemas/protocol/template.ts";
import { ServiceSpec } from "../../schemas/spec/service-spec.ts";
import type { World } from "../simulator/world/world.ts";
import { aWorld, deploy, settle, states } from "./world.ts";

const WEB = { name: "web", image: "web:1" };

/** Asks as the CLI does, until no tag is pending. */
async function resolve(world: World, services, id?: string) {
  let answer = world.call("resolveTags", { id, services });
  for (let round = 0; round < 200 && answer.tags.some(({ state }) => state === "pending"); round++) {
    await world.advance("500ms");
    answer = world.call("resolveTags", { id: answer.id, services });
  }
  return answer;
}

async function applyWithPull(world: World, fields = {}) {
  const { digests } = await resolve(world, [WEB]);
  const spec = ServiceSpec.parse({ ...WEB, mode: "global", ...fields });
  world.requested.push({ at: world.time.now, spec, isAcknowledged: true });
  world.call("applyStack", { name: "shop", services: [spec], values: [], digests, prune: false, dryRun: false });
  world.acknowledged.specs.set("web", world.service("web").spec);
  await settle(world);
}

/** Agents that report from now on are as those of 0.2.0. */
async function withReleasedAgents(run: () => Promise<void>) {
  FEATURES.splice(FEATURES.indexOf("pulls"), 1);
  await run().finally(() => FEATURES.push("pulls"));
}

const digests = (world: World) => world.hosts.flatMap(({ engine }) => engine.running().map(({ digest }) => digest));
const pulls = (world: World) => world.hosts.map(({ engine }) => engine.pulls);

describe("an apply that looks its tag up", () => {
  it.each([
    ["alone", {}],
    ["with a changed variable", { env: { EDITION: "2" } }],
  ])("deploys a moved tag %s, as one digest", async (_, fields) => {
    const world = await aWorld(["a", "b"]);
    const { registry } = world.host("a").engine;
    await applyWithPull(world);
    registry.push("web:1");
    await applyWithPull(world, fields);
    expect(digests(world)).toEqual(Array(2).fill(registry.digestOf("web:1")));
  });

  it("restarts nothing if the tag hasn't moved, though the service gains a policy", async () => {
    const world = await aWorld(["a", "b"]);
    await applyWithPull(world);
    const before = world.fingerprint();
    await applyWithPull(world, { pullPolicy: "always" });
    await world.advance("10s");
    expect([world.fingerprint(), world.service("web").revision]).toEqual([before, 1]);
  });

  it("deploys a tag that moved after a node pulled it, and before that node said what it pulled", async () => {
    const world = await aWorld(["a"]);
    const { registry } = world.host("a").engine;
    const spec = ServiceSpec.parse(WEB);
    const stack = { name: "shop", services: [spec], values: [], prune: false, dryRun: false };
    world.requested.push({ at: world.time.now, spec, isAcknowledged: true });
    world.call("applyStack", stack);
    world.acknowledged.specs.set("web", world.service("web").spec);
    while (digests(world).length === 0) await world.advance("1ms");
    expect(world.service("web").digest).toBeNull();
    registry.push("web:1");
    world.call("applyStack", { ...stack, digests: [{ service: "web", digest: registry.digestOf("web:1") }] });
    await settle(world);
    expect(digests(world)).toEqual([registry.digestOf("web:1")]);
  });

  it("keeps a pin that is another digest of the same image", async () => {
    const world = await aWorld(["a"]);
    const { engine } = world.host("a");
    await applyWithPull(world);
    const before = world.fingerprint();
    engine.aliases = [engine.registry.digestOf("web:1")];
    engine.registry.push("web:1");
    await applyWithPull(world);
    expect(world.fingerprint()).toEqual(before);
  });
});

describe("a tag", () => {
  it("is pulled once, however its services spell it", async () => {
    const world = await aWorld(["a", "b"]);
    const images = ["web", "web:latest", "docker.io/library/web"];
    const answer = await resolve(
      world,
      images.map((image, index) => ({ name: `s${index}`, image })),
    );
    expect(answer.tags).toMatchObject([{ state: "resolved", image: "web:latest", services: ["s0", "s1", "s2"] }]);
    expect([answer.digests.length, pulls(world)]).toEqual([3, [1, 0]]);
  });

  it("is looked up among as many as a stack can have", async () => {
    const world = await aWorld(["a"]);
    const services = Array.from({ length: LIMITS.servicesPerStack }, (_, n) => ({ name: `s${n}`, image: `web:${n}` }));
    expect((await resolve(world, services)).digests).toHaveLength(services.length);
  });

  it("goes to a node that meets the constraints, and then to one that runs the service", async () => {
    const world = await aWorld(["a", "b", "c"]);
    await deploy(world, { ...WEB, constraints: ["node.hostname==b"] });
    expect((await resolve(world, [WEB])).tags).toMatchObject([{ node: "b" }]);
    expect((await resolve(world, [{ ...WEB, constraints: ["node.hostname==c"] }])).tags).toMatchObject([{ node: "c" }]);
  });

  it.each([
    ["can't reach the registry", ({ engine }) => Object.assign(engine, { registryIsUp: false })],
    ["never ends its pull", ({ engine }) => Object.assign(engine, { pullsHang: true })],
    ["falls silent", ({ link }) => Object.assign(link, { cutOutward: true, cutInward: true })],
  ])("goes to another node if the first %s", async (_, harm) => {
    const world = await aWorld(["a", "b"]);
    harm(world.host("a"));
    expect((await resolve(world, [WEB])).tags).toMatchObject([{ state: "resolved", node: "b" }]);
  });

  it("fails on three nodes when the registry is away, though they have the image", async () => {
    const world = await aWorld(["a", "b", "c", "d"]);
    await deploy(world, { ...WEB, mode: "global" });
    for (const { engine } of world.hosts) engine.registryIsUp = false;
    const reason = "on a, b, c: connection refused by the registry";
    expect(await resolve(world, [WEB])).toMatchObject({ tags: [{ state: "failed", reason }], digests: [] });
  });

  it("fails at once without a node", async () => {
    const { tags } = (await aWorld([])).call("resolveTags", { services: [WEB] });
    expect(tags).toMatchObject([{ reason: "no node is ready with a healthy container engine" }]);
  });

  it("is never given to a released agent", () =>
    withReleasedAgents(async () => {
      const { tags } = await resolve(await aWorld(["a"]), [WEB]);
      expect(tags).toMatchObject([{ reason: "no ready node's agent can look tags up: upgrade one" }]);
    }));

  it("brings its registry's login to one node, and only for the while", async () => {
    const world = await aWorld(["a", "b"]);
    world.saveValue("registry", "docker.io", JSON.stringify({ username: "u", password: "sesame" }));
    const requests = world.hosts.map(({ link }) => link.record());
    expect((await resolve(world, [{ name: "web", image: "private:1" }])).tags).toMatchObject([{ state: "resolved" }]);
    await world.advance("6m");
    const [a, b] = requests.map((all) => all.flatMap(({ body }) => (body.holds ? (body.holds.secrets ?? "0") : [])));
    expect([new Set(a).size, a.at(-1), [...new Set(b)]]).toEqual([2, "0", ["0"]]);
  });

  it("is looked up anew if the control plane has forgotten the work", async () => {
    const world = await aWorld(["a"]);
    expect((await resolve(world, [WEB], "forgotten")).tags).toMatchObject([{ state: "resolved" }]);
  });

  it("waits its turn among too many clients, until one goes away", async () => {
    const world = await aWorld(["a"]);
    for (let count = 0; count < LIMITS.resolutions; count++) world.call("resolveTags", { services: [WEB] });
    expect(() => world.call("resolveTags", { services: [WEB] })).toThrow("already looking tags up");
    await world.advance("16s");
    expect((await resolve(world, [WEB])).tags).toMatchObject([{ state: "resolved" }]);
  });
});

describe("pullPolicy: never", () => {
  it("runs the image that a node has, and pulls none until the policy goes", async () => {
    const world = await aWorld(["a", "b"]);
    world.host("a").engine.images.set("web:1", undefined);
    await deploy(world, { ...WEB, mode: "global", pullPolicy: "never" });
    expect([world.runningOn(), pulls(world)]).toEqual([["a"], [0, 0]]);
    expect(world.tasks().map(({ reason }) => reason)).toContain(
      "web:1 isn't on this node, and its pull policy is never",
    );
    world.update("web", { pullPolicy: undefined });
    await world.advance("1m");
    expect(states(world)).toEqual(["a running", "b running"]);
  });

  it("restarts nothing when it is set", async () => {
    const world = await aWorld(["a"]);
    await deploy(world, WEB);
    const before = world.fingerprint();
    world.update("web", { pullPolicy: "never" });
    await world.advance("10s");
    expect(world.fingerprint()).toEqual(before);
  });
});
