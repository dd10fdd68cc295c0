import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { expect, it } from "vitest";
import { describeOnEachEngine } from "./support/engines.ts";
import { eventually } from "./support/suite.ts";
import { REGISTRY } from "./support/testbed.ts";

const MIB = 2 ** 20;

describeOnEachEngine("a template inside its container", "spec", (rig) => {
  const { host, testbed } = rig;
  const output = async (template) => {
    const { id } = await rig.run(template, { specHash: `h${(await host.containers()).length}` });
    await eventually(() => host.running()).toEqual([]);
    return host.docker("logs", id);
  };

  it("sets the environment, user, working directory, hostname and labels", async () => {
    const { sh } = await rig.run({
      command: ["sh", "-c", "trap exit TERM; sleep 600 & wait"],
      env: { PLAIN: "a b", ODD: 'x=$y,"z"\né', EMPTY: "" },
      user: "1234:5678",
      workingDir: "/www",
      hostname: "kestrel",
      labels: { team: "a=b, c" },
    });
    expect(await sh('echo "$PLAIN|$ODD|$(env | grep ^EMPTY)"')).toBe('a b|x=$y,"z"\né|EMPTY=');
    expect(await sh("echo $(id -u) $(id -g) $(pwd) $(hostname)")).toBe("1234 5678 /www kestrel");
    expect(await host.containers()).toMatchObject([{ labels: { team: "a=b, c", "muster.service": "web" } }]);
  });

  it("combines command and entrypoint with the image's own", async () => {
    const image = `${REGISTRY}/echo:1`;
    await rig.publish(image, 'ENTRYPOINT ["echo", "image-entrypoint"]', 'CMD ["image-command"]');
    expect(await output({ image })).toBe("image-entrypoint image-command");
    expect(await output({ image, command: ["a  b", "$c"] })).toBe("image-entrypoint a  b $c");
    expect(await output({ image, entrypoint: ["echo", "my  own"] })).toBe("my  own");
    expect(await output({ image, entrypoint: ["echo"], command: ["both"] })).toBe("both");
    expect(await output({ image, entrypoint: [], command: ["echo", "bare"] })).toBe("bare");
  });

  it("publishes each port on its host port, protocol and address", async () => {
    const { id } = await rig.run(
      {
        ports: [
          { target: 80, published: 8080, protocol: "tcp" },
          { target: 80, protocol: "tcp" },
          { target: 80, published: 8081, protocol: "tcp", hostIp: "127.0.0.1" },
          { target: 53, published: 5353, protocol: "udp" },
        ],
      },
      { hostPorts: [8080, 20_001, 8081, 5353] },
    );
    await eventually(() => testbed.hub.fetch(`http://${host.address}:8080`)).toBe("1");
    expect(await testbed.hub.fetch(`http://${host.address}:20001`)).toBe("1");
    expect(await host.fetch("http://127.0.0.1:8081")).toBe("1");
    await expect(testbed.hub.fetch(`http://${host.address}:8081`)).rejects.toThrow();
    expect(await host.docker("port", id)).toMatch(/53\/udp -> .*:5353/);
  });

  it("shares the host's network", async () => {
    await rig.run({ network: "host", env: { PORT: "8090" } });
    await eventually(() => testbed.hub.fetch(`http://${host.address}:8090`)).toBe("1");
  });

  it("mounts binds, with colons in their paths", async () => {
    const source = `${host.folder}/a:b c`;
    mkdirSync(source);
    writeFileSync(`${source}/in`, "from the host");
    const { sh } = await rig.run({
      mounts: [
        { type: "bind", source, target: "/read:only", readOnly: true },
        { type: "bind", source, target: "/writable" },
      ],
    });
    expect(await sh("cat /read:only/in")).toBe("from the host");
    await expect(sh("touch /read:only/out")).rejects.toThrow(/Read-only/);
    await sh("echo back > /writable/out");
    expect(readFileSync(`${source}/out`, "utf8")).toBe("back\n");
  });

  it("refuses a missing bind source, and doesn't make it", async () => {
    const source = `${host.folder}/missing`;
    const creating = rig.create({ mounts: [{ type: "bind", source, target: "/data" }] });
    await expect(creating).rejects.toThrow(`bind source path does not exist: ${source}`);
    expect(existsSync(source)).toBe(false);
  });

  it("keeps volumes when their container is removed", async () => {
    const named = { type: "volume", source: "data", target: "/data" };
    const first = await rig.run({ mounts: [named, { type: "volume", target: "/scratch" }] });
    await first.sh("echo kept > /data/file");
    await rig.runtime.stop(first.id, 0);
    await rig.runtime.remove(first.id);
    expect((await host.docker("volume", "ls", "--quiet")).split("\n")).toHaveLength(2);

    const second = await rig.run({ mounts: [{ ...named, readOnly: true }] });
    expect(await second.sh("cat /data/file")).toBe("kept");
    await expect(second.sh("touch /data/other")).rejects.toThrow(/Read-only/);
  });

  it("mounts a tmpfs of the given size and mode", async () => {
    const { sh } = await rig.run({ mounts: [{ type: "tmpfs", target: "/fast", sizeBytes: 2 * MIB, mode: 0o750 }] });
    expect(await sh("grep /fast /proc/mounts")).toMatch(/tmpfs .*size=2048k/);
    expect(await sh("stat -c %a /fast")).toBe("750");
  });

  it("limits memory and processor time, and weighs a reservation", async () => {
    const { id, sh } = await rig.run({ limits: { cpus: 0.5, memoryBytes: 32 * MIB }, reservations: { cpus: 0.25 } });
    const cgroup = (v2, v1) => sh(`cd /sys/fs/cgroup; cat ${v2} 2>/dev/null || cat ${v1}`);
    expect(await cgroup("memory.max", "memory/memory.limit_in_bytes")).toBe(String(32 * MIB));
    expect(await cgroup("cpu.max", "cpu*/cpu.cfs_quota_us")).toMatch(/^50000\b/);
    expect((await host.inspect(id)).HostConfig).toMatchObject({ MemorySwap: 32 * MIB, CpuShares: 256 });
  });

  it("stops with the template's signal", async () => {
    const command = ["sh", "-c", "trap 'exit 42' USR1; echo ready; sleep 600 & wait"];
    const { id } = await rig.run({ command, stopSignal: "SIGUSR1" });
    await eventually(() => host.docker("logs", id)).toBe("ready");
    await rig.runtime.stop(id, 20_000);
    expect(await rig.instances()).toMatchObject([{ state: "exited", exitCode: 42 }]);
  });

  it("leaves restarts to the agent, and rotates Docker's logs", async () => {
    const { HostConfig } = await host.inspect((await rig.create()).id);
    expect(HostConfig.RestartPolicy.Name).toMatch(/^(no)?$/);
    if (rig.engine === "Docker") expect(HostConfig.LogConfig.Config).toEqual({ "max-size": "10m", "max-file": "3" });
  });
});
