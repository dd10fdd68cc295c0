import { describe, expect, it } from "vitest";
import { imagesOf } from "./shop.ts";
import { aWorld, settle } from "./world.ts";

const WEB = { name: "web", replicas: 2, secrets: [{ source: "password" }] };

async function aWeb(fields = {}) {
  const world = await aWorld(["a", "b"]);
  world.saveValue("secret", "password", "one");
  world.apply({ ...WEB, ...fields });
  await settle(world);
  return world;
}

async function rotate(world, text) {
  world.saveValue("secret", "password", text);
  await settle(world);
}

const history = (world, name = "web") => world.call("serviceHistory", { name });

/** The passwords that the running containers were given. */
const passwords = (world) => [
  ...new Set(
    world.hosts
      .flatMap(({ engine }) => engine.running("web"))
      .map(({ launch }) => atob(world.controlPlane.memory.blobs.get(launch.template.secrets[0].id).sealed)),
  ),
];

describe("the last revision that worked", () => {
  it.each(["0s", "15s"])(
    "outlasts twelve bad updates, %s apart, for a rollback and for a lost replica",
    async (pause) => {
      const world = await aWeb();
      for (let tag = 1; tag <= 12; tag++) {
        world.update("web", { image: `missing:${tag}` });
        await world.advance(pause);
      }
      await settle(world);
      world.host("b").powerOff();
      await world.advance("30s");
      expect(imagesOf(world, "web")).toEqual(["web:1", "web:1"]);
      expect(world.call("planRollback", { name: "web" })).toMatchObject({ toRevision: 1, replaces: [] });
      world.rollBack("web");
      await settle(world);
      expect(world.service("web")).toMatchObject({ image: "web:1", state: "converged" });
    },
  );

  it("keeps its secret from being removed until another has worked", async () => {
    const world = await aWeb({ replicas: 1 });
    const remove = () => world.call("removeValue", { kind: "secret", name: "password" });
    world.update("web", { image: "crash:1", secrets: undefined });
    await settle(world);
    expect(remove).toThrow("service web, which would fall back to a revision that has it");
    world.update("web", { image: "web:2" });
    await settle(world);
    remove();
  });
});

describe("running a job now", () => {
  it.each([undefined, { cron: "0 0 1 1 *" }])(
    "makes no revision, and uses the latest secret (schedule %o)",
    async (schedule) => {
      const world = await aWeb({ mode: "job", replicas: 1, image: "once:1", schedule });
      world.update("web", { image: "long-once:2" });
      await rotate(world, "two");
      const revisions = history(world).length;
      const { run } = world.service("web").job;
      for (let count = 1; count <= 11; count++) {
        world.call("restartService", { name: "web" });
        await world.time.run(30_000, () => passwords(world).length > 0);
        expect(passwords(world)).toEqual(["two"]);
        await world.time.run(30_000, () => world.service("web").job.exitCode === 0);
      }
      expect([history(world).length, world.service("web").job]).toMatchObject([
        revisions,
        { run: run + 11, exitCode: 0 },
      ]);
      expect(history(world).at(-1).outcome).toBe("completed");
    },
  );
});

describe("a secret's old version", () => {
  it("is named by a rollback and by every list, and kept by a restart", async () => {
    const world = await aWeb();
    await rotate(world, "bad");
    expect(world.call("planRollback", { name: "web" }).values).toEqual([{ name: "secret password", from: 2, to: 1 }]);
    world.rollBack("web");
    await settle(world);
    expect(history(world).at(-1)).toMatchObject({
      cause: "rolled back to revision 1, with the old secret password",
      staleValues: ["secret password"],
    });
    expect(world.call("listValues", { kind: "secret" })).toMatchObject([{ staleServices: ["web"] }]);
    expect(world.call("getStatus").warnings.map(({ message }) => message)).toContain(
      "service web runs an old version of secret password",
    );

    const before = world.fingerprint();
    world.call("restartService", { name: "web" });
    await settle(world);
    expect([passwords(world), world.fingerprint().some((one) => before.includes(one))]).toEqual([["one"], false]);
    world.call("updateService", { name: "web", spec: world.service("web").spec, force: true });
    await settle(world);
    expect([passwords(world), world.service("web").staleValues]).toEqual([["bad"], []]);
  });

  it("is left behind by a rollback that keeps secrets, which passes over the rotation", async () => {
    const world = await aWeb();
    world.update("web", { image: "web:2" });
    await settle(world);
    await rotate(world, "two");
    world.acknowledged.specs.set("web", world.call("rollbackService", { name: "web", keepSecrets: true }).spec);
    await settle(world);
    expect([imagesOf(world, "web"), passwords(world), world.service("web").staleValues]).toEqual([
      ["web:1", "web:1"],
      ["two"],
      [],
    ]);
  });

  it("is listed for as long as a task has it", async () => {
    const world = await aWeb();
    expect(world.saveValue("secret", "password", "two").staleServices).toEqual(["web"]);
    await settle(world);
    expect(world.call("listValues", { kind: "secret" })[0].staleServices).toEqual([]);
  });
});
