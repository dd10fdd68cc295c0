import { expect, it, onTestFinished, vi } from "vitest";
import { OWNER } from "../../agent/runtimes/launch.fixture.ts";
import { PortInUseError } from "../../agent/runtimes/runtime.ts";
import { describeOnEachEngine } from "./support/engines.ts";
import { holdPort } from "./support/port-holder.ts";
import { eventually } from "./support/suite.ts";
import { REGISTRY, WEB } from "./support/testbed.ts";

// As process 1, this ignores every signal but SIGKILL.
const STUBBORN = { command: ["sleep", "600"] };

describeOnEachEngine("the Docker runtime", "life", (rig) => {
  const { host, testbed } = rig;

  /** What an agent would believe, if it looked only when told to. */
  function believe() {
    const belief = { instances: undefined, error: undefined };
    let looking = Promise.resolve();
    const look = async () => {
      const seen = await rig.runtime.observe(OWNER).catch((error) => ({ error }));
      Object.assign(belief, { instances: seen.instances, error: seen.error });
    };
    onTestFinished(
      rig.runtime.watch(OWNER, () => {
        looking = looking.then(look);
      }),
    );
    return belief;
  }

  it("takes a container through its life, and each step twice", async () => {
    const ports = [{ target: 80, protocol: "tcp" }];
    const { id, launch } = await rig.create(
      { ports, stopGraceMs: 2_500, fenceAfterMs: 9_000 },
      { hostPorts: [20_000] },
    );
    const twice = async (step) => {
      await step();
      await step();
    };
    expect(await rig.runtime.create(OWNER, launch)).toBe(id);
    const task = { service: "web", slot: "1", specHash: "h1", hostPorts: [20_000] };
    expect(await rig.instances()).toEqual([{ id, ...task, state: "created", stopGraceMs: 2_500, fenceAfterMs: 9_000 }]);

    await twice(() => rig.runtime.start(id, launch));
    expect(await host.running()).toEqual([id]);
    await eventually(() => testbed.hub.fetch(`http://${host.address}:20000`)).toBe("1");

    await twice(() => rig.runtime.stop(id, 10_000));
    expect(await rig.instances()).toMatchObject([{ state: "exited", exitCode: 0 }]);

    await rig.runtime.start(id, launch);
    expect(await rig.instances()).toMatchObject([{ id, state: "running" }]);
    await expect(rig.runtime.remove(id)).rejects.toThrow(/running/);

    await rig.runtime.stop(id, 0);
    await twice(() => rig.runtime.remove(id));
    await rig.runtime.stop(id, 0);
    expect(await host.containers()).toEqual([]);
  });

  it("makes one container of simultaneous creates", async () => {
    const created = await Promise.all([rig.create(), rig.create(), rig.create()]);
    expect(new Set(created.map(({ id }) => id)).size).toBe(1);
    expect(await host.containers()).toHaveLength(1);
  });

  it("shows each node only its own containers on a shared engine", async () => {
    const { id, launch } = await rig.create();
    await rig.runtime.create({ ...OWNER, node: "beta" }, launch);
    await rig.runtime.create({ ...OWNER, clusterId: "c2" }, launch);
    await host.docker("create", "--label=muster.cluster=c1", "--label=muster.node=alpha", WEB);
    expect(await host.containers()).toHaveLength(4);
    expect(await rig.instances()).toMatchObject([{ id }]);
  });

  it.each([0, 1_900])("kills a container that outlasts a grace of %i ms", async (graceMs) => {
    const { id } = await rig.run({ ...STUBBORN, stopGraceMs: 60_000 });
    const began = performance.now();
    await rig.runtime.stop(id, graceMs);
    expect(performance.now() - began).toBeGreaterThan(graceMs - 900);
    expect(performance.now() - began).toBeLessThan(20_000);
    expect(await rig.instances()).toMatchObject([{ state: "exited", exitCode: 137 }]);
  });

  it("lets a short stop overtake a long one", async () => {
    const { id } = await rig.run({
      command: ["sh", "-c", "trap 'echo no' TERM; echo up; while :; do sleep 0.1; done"],
    });
    await eventually(() => host.docker("logs", id)).toBe("up");
    const slow = rig.runtime.stop(id, 600_000);
    await eventually(() => host.docker("logs", id)).toContain("no");
    await rig.runtime.stop(id, 1_000);
    expect(await rig.instances()).toMatchObject([{ state: "exited" }]);
    await slow;
  });

  it("resumes or stops a paused container", async () => {
    const { id, launch } = await rig.run();
    await host.docker("pause", id);
    expect(await rig.instances()).toMatchObject([{ state: "paused" }]);
    await rig.runtime.start(id, launch);
    expect(await host.running()).toEqual([id]);
    await host.docker("pause", id);
    await rig.runtime.stop(id, 1_000);
    expect(await rig.instances()).toMatchObject([{ state: "exited" }]);
  });

  it("tells of every exit and removal, so that one look is enough", async () => {
    const belief = believe();
    await eventually(() => belief.instances).toEqual([]);
    const { id, launch } = await rig.create({ command: ["sh", "-c", "echo >> /tmp/runs; exit $(wc -l < /tmp/runs)"] });
    for (const exitCode of [1, 2, 3, 4]) {
      await rig.runtime.start(id, launch);
      await eventually(() => belief.instances).toMatchObject([{ state: "exited", exitCode }]);
    }
    await host.docker("rm", id);
    await eventually(() => belief.instances).toEqual([]);
  });

  it("tells when a container ran out of memory", async () => {
    await rig.run({ command: ["tail", "/dev/zero"], limits: { memoryBytes: 16 * 2 ** 20 } });
    // Podman 4 doesn't record why the container was killed.
    const outOfMemory = rig.engine === "Docker" || expect.any(Boolean);
    await eventually(rig.instances).toMatchObject([{ state: "exited", exitCode: 137, outOfMemory }]);
  });

  it("gives the engine's words for a program that isn't there", async () => {
    await expect(rig.run({ command: ["no-such-program"] })).rejects.toThrow(/no-such-program.*not found/);
  });

  it.each(["program", "container"])(
    "names a port that a %s holds, and publishes it once it is free",
    async (holder) => {
      const ports = [8070, 8080].map((published) => ({ target: 80, published, protocol: "tcp" }));
      const { id, launch } = await rig.create({ ports }, { hostPorts: [8070, 8080] });
      const release =
        holder === "program"
          ? await holdPort(host, 8080)
          : await host.docker("run", "-d", "-p", "8080:80", WEB).then((other) => () => host.docker("rm", "-f", other));

      const error = await rig.runtime.start(id, launch).catch((error) => error);
      expect(error).toBeInstanceOf(PortInUseError);
      expect(error.port).toBe(8080);

      await release();
      await vi.waitFor(() => rig.runtime.start(id, launch), { timeout: 30_000, interval: 200 });
      for (const port of launch.hostPorts)
        await eventually(() => testbed.hub.fetch(`http://${host.address}:${port}`)).toBe("1");
    },
  );

  it("pulls only the latest tag of a bare name, and only when it is absent", async () => {
    const image = `${REGISTRY}/bare`;
    await rig.publish(`${image}:latest`);
    await rig.publish(`${image}:other`);
    await rig.create({ image });
    const images = await host.docker("images", "--format", "{{.Repository}}:{{.Tag}}");
    expect(images.split("\n").filter((name) => name.startsWith(image))).toEqual([`${image}:latest`]);

    await host.cut();
    onTestFinished(host.heal);
    await rig.create({ image });
  });

  it("runs an image named by its digest", async () => {
    const [builder] = testbed.hosts;
    const image = await builder.docker("inspect", "--format", "{{index .RepoDigests 0}}", `${REGISTRY}/web:2`);
    const { sh } = await rig.run({ image });
    expect(await sh("cat /www/index.html")).toBe("2");
  });

  it("gives the engine's words for a pull that fails", async () => {
    await expect(rig.create({ image: `${REGISTRY}/web:9` })).rejects.toThrow(/can't pull .*web:9: .*manifest unknown/);
    await expect(rig.create({ image: "10.77.0.1:5001/web:1" })).rejects.toThrow(/connection refused/);
  });

  // Podman has no daemon: its containers don't notice when the API's service restarts.
  if (rig.engine === "Podman") return;

  it("gives a container back the network that it lost", async () => {
    const { id, launch } = await rig.create({ ports: [{ target: 80, protocol: "tcp" }] }, { hostPorts: [8080] });
    await host.docker("network", "disconnect", "bridge", id);
    await rig.runtime.start(id, launch);
    await eventually(() => testbed.hub.fetch(`http://${host.address}:8080`)).toBe("1");
  });

  it.each(["stopEngine", "killEngine", "powerOff"])("follows the engine through %s into a new epoch", async (fault) => {
    const { id, launch } = await rig.run();
    const { epoch } = await rig.runtime.observe(OWNER);
    expect((await rig.newRuntime().observe(OWNER)).epoch).toBe(epoch);
    const belief = believe();
    await eventually(() => belief.instances).toHaveLength(1);

    await host[fault]();
    await eventually(() => belief.error?.message).toContain(`can't reach the Docker engine at ${host.dockerHost}`);
    await host.startEngine();
    await eventually(() => belief.instances).toMatchObject([{ id, state: "exited" }]);
    expect((await rig.runtime.observe(OWNER)).epoch).not.toBe(epoch);

    await rig.runtime.start(id, launch);
    expect(await host.running()).toEqual([id]);
  });
});
