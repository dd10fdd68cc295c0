import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { ServiceSpec } from "../../schemas/spec/service-spec.ts";
import { contentOf, pushImage, sendLayer } from "../simulator/world/image-store.ts";
import { aWorld, deploy, settle, states } from "./world.ts";

const stored = (world) => world.call("listImages").map(({ reference }) => reference);
const prune = (world, all = true) => world.call("pruneImages", { all });
const applyStack = (world, image, flags = {}) =>
  world.call("applyStack", {
    name: "shop",
    services: [ServiceSpec.parse({ name: "web", image, replicas: 0 })],
    values: [],
    ...flags,
  });

describe("a stored image", () => {
  it("is pinned by a service that names its tag, and a later push changes nothing", async () => {
    const world = await aWorld(["a"]);
    expect(() => world.apply({ name: "web", image: "muster.internal/app" })).toThrow(
      "has no image muster.internal/app",
    );
    expect(applyStack(world, "muster.internal/app", { dryRun: true }).services).toMatchObject([{ action: "create" }]);
    const { reference } = pushImage(world, "app", "one");
    await deploy(world, { name: "web", image: "muster.internal/app" });
    const before = world.fingerprint();
    pushImage(world, "app", "two");
    world.update("web", { labels: { team: "a" } });
    await settle(world);
    expect([world.service("web").image, world.fingerprint(), before.length]).toEqual([reference, before, 1]);
    expect(world.call("listImages")).toMatchObject([
      { tags: ["latest"], services: [] },
      { tags: [], services: ["web"] },
    ]);
  });

  it("goes only to nodes of its platforms", async () => {
    const world = await aWorld(["a", { name: "pi", arch: "arm64" }]);
    const services = [{ name: "web" }, { name: "small", constraints: ["node.name==pi"] }];
    expect(
      world.call("platformsFor", { services }).map(({ platforms }) => platforms.map(({ platform }) => platform)),
    ).toEqual([["linux/amd64", "linux/arm64"], ["linux/arm64"]]);
    await deploy(world, { name: "web", mode: "global", image: pushImage(world, "app", "one").reference });
    expect(states(world)).toEqual(["a running"]);
    expect(world.explain("web")[1].reason).toContain("it is linux/arm64, and the image was built for linux/amd64");
  });

  it("is kept for as long as a revision or a release has it", async () => {
    const world = await aWorld([]);
    const versions = Array.from(
      { length: LIMITS.releases + 3 },
      (_, index) => pushImage(world, "app", `${index}`).reference,
    );
    for (const image of versions) applyStack(world, image);
    expect(() => world.call("removeImage", { image: versions.at(-2) })).toThrow("is kept for web");
    prune(world);
    const { releases } = world.call("getStack", { name: "shop" });
    const wanted = releases.flatMap(({ services }) => services.map(({ image }) => image));
    expect([stored(world).sort(), wanted.length < versions.length]).toEqual([[...new Set(wanted)].sort(), true]);
    world.call("removeStack", { name: "shop" });
    expect(prune(world)).toMatchObject({ freedBytes: 100 * (wanted.length + 1) });
  });

  it("expires a week after its last use, and an abandoned upload after a day, with nobody asking", async () => {
    const world = await aWorld([]);
    const { deletedFolders } = world.controlPlane;
    const abandoned = sendLayer(world, "half", { isCutOff: true });
    world.apply({ name: "web", image: pushImage(world, "app", "one").reference });
    await world.advance("23h");
    expect(deletedFolders).toEqual([]);
    world.removeService("web");
    await world.advance("167h");
    expect(new Set(deletedFolders)).toEqual(new Set([abandoned]));
    world.controlPlane.bucketIsUp = false;
    await world.advance("2h");
    world.controlPlane.bucketIsUp = true;
    await world.advance("1h");
    expect(new Set(deletedFolders).size).toBe(3);
    expect([stored(world), world.controlPlane.alarmAt]).toEqual([[], null]);
  });

  it("that is new is spared by a prune, and the oldest unused one makes room at the limit", async () => {
    const world = await aWorld([]);
    const [used, oldest] = ["used", "oldest"].map((version) => pushImage(world, "app", version).reference);
    world.apply({ name: "web", image: used });
    expect(prune(world, false)).toMatchObject({ images: [], spared: 1 });
    await world.advance("11m");
    for (let count = 1; count < LIMITS.images; count++) pushImage(world, `app-${count}`, "same");
    expect([stored(world).includes(used), stored(world).includes(oldest)]).toEqual([true, false]);
    expect(() => pushImage(world, "more", "same")).toThrow("a cluster keeps at most 500 images");
  });

  it("never lacks a layer, however pushes, prunes and deploys interleave", async () => {
    const version = fc.constantFrom("one", "two", "three");
    const step = fc.tuple(fc.constantFrom("base", "config", "create", "deploy", "prune", "remove", "wait"), version);
    await fc.assert(
      fc.asyncProperty(fc.array(step, { minLength: 30, maxLength: 60 }), async (steps) => {
        const world = await aWorld([]);
        const references = {};
        const acts = {
          base: () => sendLayer(world, "base"),
          config: (one) => sendLayer(world, one),
          create(one) {
            const builds = [{ platform: "linux/amd64", config: contentOf(one), layers: [contentOf("base")] }];
            references[one] = world.call("pushImage", { name: "app", tag: "latest", builds }).reference;
          },
          deploy: (one) => references[one] && world.apply({ name: "web", image: references[one] }),
          prune: () => prune(world),
          remove: () => world.acknowledged.specs.has("web") && world.removeService("web"),
          wait: () => world.advance("1s"),
        };
        for (const [act, one] of steps) {
          await (async () => acts[act](one))().catch((error) => expect(error.code).toBe("conflict"));
          const { images, layers, trash } = world.controlPlane.memory;
          const revisions = world.acknowledged.specs.has("web") ? world.call("serviceHistory", { name: "web" }) : [];
          expect([...images.keys()]).toEqual(expect.arrayContaining(revisions.map(({ spec }) => spec.image)));
          const folders = [...images.values()].flatMap(({ contents }) =>
            contents.map((content) => layers.get(content).folder),
          );
          expect(
            folders.filter((folder) => trash.has(folder) || world.controlPlane.deletedFolders.includes(folder)),
          ).toEqual([]);
        }
      }),
      { seed: 1, numRuns: 40 },
    );
  });
});
