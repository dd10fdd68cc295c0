import { describe, expect, it, onTestFinished } from "vitest";
import { World } from "../simulator/world/world.ts";
import { aWorld, deploy, states } from "./world.ts";

const digests = (world) => world.hosts.flatMap(({ engine }) => engine.running().map(({ digest }) => digest));

describe("an image", () => {
  it("is pulled once for a revision though it is here, and its pin restarts nothing", async () => {
    const world = await aWorld(["a"]);
    const { engine } = world.host("a");
    engine.images.set("web:1", "sha256:stale");
    await deploy(world, { name: "web" });
    world.update("web", { replicas: 3 });
    await world.advance("5s");
    expect(digests(world)).toEqual(Array(3).fill(engine.registry.digestOf("web:1")));
    expect([engine.pulls, ...engine.running().map(({ starts }) => starts)]).toEqual([1, 1, 1, 1]);
  });

  it("that only this host has is used as it is", async () => {
    const world = await aWorld(["a"]);
    world.host("a").engine.images.set("missing:1", undefined);
    await deploy(world, { name: "web", image: "missing:1" });
    expect([states(world), digests(world)]).toEqual([["a running"], [undefined]]);
  });

  it("is the same on every node, though its tag moved between their pulls", async () => {
    const world = await aWorld(["a", "b"]);
    const { registry } = world.host("a").engine;
    world.apply({ name: "web", mode: "global" });
    await world.time.run(5_000, () => world.hosts.some(({ engine }) => engine.images.size > 0));
    const first = registry.digestOf("web:1");
    registry.push("web:1");
    await world.advance("10s");
    expect(digests(world)).toEqual([first, first]);
  });

  it("is pulled again at once when the password changes", async () => {
    const world = new World();
    onTestFinished(() => world.close());
    world.addHost("a");
    const login = (password) => world.saveValue("registry", "docker.io", JSON.stringify({ username: "u", password }));
    login("wrong");
    world.apply({ name: "web", image: "private:1" });
    await world.advance("2m");
    expect(world.tasks()).toMatchObject([{ reason: "access to private:1 is denied" }]);
    login("sesame");
    await world.advance("3500ms");
    expect(states(world)).toEqual(["a running"]);
  });
});

describe("a task's own values", () => {
  it("fill its placeholders, and those of a config that asks for it", async () => {
    const world = await aWorld([{ name: "a", labels: { zone: "nörth" } }]);
    world.saveValue("config", "conf", "\xff {{.Node.Labels.zone}}");
    world.saveValue("secret", "key", "{{.Task.Slot}}");
    await deploy(world, {
      name: "web",
      hostname: "{{.Service.Name}}-{{.Task.Slot}}",
      command: ["serve", "{{.Port.http}}", "{{ other }}"],
      env: { WHERE: "{{.Node.Hostname}} {{.Node.ID}} {{.Node.Labels.rack}}." },
      ports: [{ name: "http", target: 80, published: 8080 }],
      mounts: [{ type: "volume", source: "data-{{.Task.Slot}}", target: "/data" }],
      configs: [{ source: "conf", expand: true }],
      secrets: [{ source: "key", env: "KEY" }],
    });
    const [{ launch }] = world.host("a").engine.running();
    expect(launch.template).toMatchObject({
      hostname: "web-1",
      command: ["serve", "8080", "{{ other }}"],
      env: { WHERE: `a ${world.node("a").id} .`, KEY: "{{.Task.Slot}}", MUSTER_PORT_http: "8080" },
      mounts: [{ source: "data-1" }],
    });
    expect(launch.files).toMatchObject([{ target: "/conf", mode: 0o444, isSecret: false }]);
    expect(launch.files[0].content()).toEqual(Buffer.concat([Buffer.of(0xff), Buffer.from(" nörth")]));
  });

  it("are there after a reboot with no control plane, unless they are secrets", async () => {
    const world = await aWorld(["a"]);
    const host = world.host("a");
    world.saveValue("config", "conf", "text");
    world.saveValue("secret", "key", "hunter2");
    await deploy(world, { name: "plain", configs: [{ source: "conf" }] });
    await deploy(world, { name: "guarded", secrets: [{ source: "key" }] });
    host.cut();
    host.powerOff();
    host.powerOn();
    await world.advance("6s");
    expect(host.engine.running()).toMatchObject([{ service: "plain" }]);
    host.heal();
    await world.advance("10s");
    expect(host.engine.running()).toHaveLength(2);
  });
});
