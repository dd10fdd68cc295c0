import { describe, expect, it } from "vitest";
import { aWorld, deploy, settle } from "./world.ts";

async function aServiceWithASecret(fields = {}) {
  const world = await aWorld(["a", "b"]);
  world.saveValue("secret", "password", "first");
  world.apply({ name: "web", secrets: [{ source: "password", env: "PASSWORD" }], ...fields });
  await settle(world);
  const passwords = () =>
    world.hosts.flatMap(({ engine }) => engine.running().map(({ launch }) => launch.template.env.PASSWORD));
  return { world, passwords };
}

describe("a secret", () => {
  it("rolls its services when its content changes, and only then", async () => {
    const { world, passwords } = await aServiceWithASecret();
    expect(world.saveValue("secret", "password", "first").version).toBe(1);
    expect(world.saveValue("secret", "password", "second")).toMatchObject({ version: 2, services: ["web"] });
    await settle(world);
    expect(passwords()).toEqual(["second"]);
    expect(world.call("serviceHistory", { name: "web" })[1].cause).toBe("secret password has a new version");
  });

  it("goes back to its old version with a rollback, and stays there through a scale", async () => {
    const { world, passwords } = await aServiceWithASecret();
    world.saveValue("secret", "password", "second");
    await settle(world);
    world.rollBack("web");
    world.update("web", { replicas: 2 });
    await settle(world);
    expect(passwords()).toEqual(["first", "first"]);
  });

  it("keeps only the versions that a revision needs", async () => {
    const { world } = await aServiceWithASecret({ replicas: 0 });
    for (let version = 2; version <= 30; version++) world.saveValue("secret", "password", `v${version}`);
    expect(world.controlPlane.database.sizes().blobs).toBe(10);
    world.removeService("web");
    expect(world.controlPlane.database.sizes().blobs).toBe(1);
  });

  it("can't be removed while a spec or a task has it, and then goes with every version", async () => {
    const { world } = await aServiceWithASecret();
    const remove = () => world.call("removeValue", { kind: "secret", name: "password" });
    expect(remove).toThrow("secret password is in use by service web");
    world.update("web", { secrets: undefined });
    expect(remove).toThrow("in use");
    await settle(world);
    remove();
    expect(world.controlPlane.database.sizes().blobs).toBe(0);
    expect(() => world.rollBack("web")).toThrow("used a secret or config that has since been removed");
  });

  it("that is missing gets the whole spec refused", async () => {
    const world = await aWorld([]);
    expect(() => world.apply({ name: "web", configs: [{ source: "site" }] })).toThrow(
      "configs[0].source: there is no config site",
    );
  });

  it("is on no node's disk, so its task waits after a reboot with no control plane", async () => {
    const { world } = await aServiceWithASecret({ constraints: ["node.name==a"] });
    await deploy(world, { name: "plain", constraints: ["node.name==a"] });
    const host = world.host("a");
    expect([...host.files.values()].join()).not.toMatch(new RegExp(`first|${btoa("first")}`));
    world.controlPlane.stop();
    host.powerOff();
    host.powerOn();
    await world.advance("30s");
    expect(host.engine.running().map(({ service }) => service)).toEqual(["plain"]);
    world.controlPlane.start();
    await world.advance("5s");
    expect(host.engine.running()).toHaveLength(2);
  });
});
