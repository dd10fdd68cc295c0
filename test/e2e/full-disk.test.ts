import { spawnSync } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { eventually, Sandbox } from "../support/muster.ts";
import { describeUnless } from "../support/requirements.ts";
import { expectOneError, SLEEPER, TestCluster } from "./cluster.ts";

const cannotMount = spawnSync("unshare", ["-m", "true"]).status !== 0;

/** A server whose data is on a small file system that nothing else has mounted. */
async function aServerOnASmallDisk() {
  const sandbox = new Sandbox();
  onTestFinished(() => sandbox.dispose());
  const disk = join(sandbox.folder, "disk");
  mkdirSync(disk);
  const server = await sandbox.startServer({
    prefix: ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=16m tmpfs "$0" && exec "$@"', disk],
    data: join(disk, "server"),
    env: { MUSTER_ADMIN_TOKEN: "a".repeat(40) },
  });
  const seen = `/proc/${server.run.child.pid}/root${disk}`;
  const filler = join(seen, "filler");
  return {
    server,
    cluster: new TestCluster(sandbox, server),
    files: () => readdirSync(join(seen, "server/objects"), { recursive: true }),
    fill: () => expect(() => writeFileSync(filler, Buffer.alloc(17 * 2 ** 20))).toThrow("ENOSPC"),
    makeRoom: () => rmSync(filler),
    async health() {
      const response = await fetch(`${server.url}/healthz`);
      return `${response.status} ${await response.text()}`;
    },
  };
}

describeUnless(cannotMount && "root, for a mount namespace", "a server whose disk is full", () => {
  it("says so in /healthz and its log, with no object made for that", async () => {
    const { server, files, fill, makeRoom, health } = await aServerOnASmallDisk();
    const before = files();
    fill();
    await eventually(async () => expect(await health()).toMatch(/^503 .*disk is full/));
    await server.run.printed(/"error".*the disk that holds \S+disk\/server is full/);
    expect(files()).toEqual(before);

    makeRoom();
    await server.run.printed(/has room again/);
    expect(await health()).toMatch(/^200 /);
  });

  it("refuses writes with the cause, keeps what it acknowledged, and goes on when there is room", async () => {
    const { cluster, fill, makeRoom, health } = await aServerOnASmallDisk();
    await cluster.join("a");
    await cluster.succeed(`service create --name before ${SLEEPER}`);
    const [task] = await cluster.api.listTasks();
    // A log that has been emptied keeps its space, so a small change could still be stored.
    const env = { A: "a".repeat(60_000), B: "b".repeat(60_000) };
    for (let round = 0; round < 15; round++) {
      await cluster.api.createService({ name: "large", image: "web:1", replicas: 0, env });
      await cluster.api.removeService("large");
    }
    fill();

    await expect(cluster.api.createService({ name: "refused", image: "web:1" })).rejects.toMatchObject({
      status: 503,
      code: "unavailable",
      message: expect.stringContaining("disk is full"),
    });
    for (const command of ["cluster create other", "service rm before", "service scale -d before=0"]) {
      expectOneError(await cluster.start(command).result, 1, "disk is full");
    }
    expect(await health()).toMatch(/^503 /);

    makeRoom();
    await eventually(async () => expect(await health()).toMatch(/^200 /));
    await cluster.succeed(`service create --name after ${SLEEPER}`);
    await cluster.succeed("cluster create other");
    expect(await cluster.json("service ls")).toMatchObject([{ name: "after" }, { name: "before" }]);
    expect(await cluster.api.listTasks()).toContainEqual(task);
    expect(await cluster.json("events --type node.down")).toEqual([]);
  });
});
