import { spawnSync } from "node:child_process";
import { appendFileSync, mkdirSync, readdirSync, rmSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import type { MusterClient } from "../../client/index.ts";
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
    env: { MUSTER_ADMIN_TOKEN: "a".repeat(40), MUSTER_KEY: "k".repeat(40) },
  });
  const seen = `/proc/${server.run.child.pid}/root${disk}`;
  const filler = join(seen, "filler");
  return {
    server,
    cluster: new TestCluster(sandbox, server),
    files: () => readdirSync(join(seen, "server/objects"), { recursive: true }),
    fill: () => expect(() => writeFileSync(filler, Buffer.alloc(17 * 2 ** 20))).toThrow("ENOSPC"),
    /** As a program that goes on writing would. */
    takeWhatWasFreed: () => expect(() => appendFileSync(filler, Buffer.alloc(17 * 2 ** 20))).toThrow("ENOSPC"),
    leaveFree: (bytes: number) => truncateSync(filler, statSync(filler).size - bytes),
    makeRoom: () => rmSync(filler),
    async health() {
      const response = await fetch(`${server.url}/healthz`);
      return `${response.status} ${await response.text()}`;
    },
  };
}

const LARGE_ENV = { A: "a".repeat(60_000), B: "b".repeat(60_000) };

async function exportOf(api: MusterClient): Promise<string> {
  let text = "";
  for await (const part of api.exportCluster()) text += part;
  return text;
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
    for (let round = 0; round < 15; round++) {
      await cluster.api.createService({ name: "large", image: "web:1", replicas: 0, env: LARGE_ENV });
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

  it("is read and exported though the cluster has writes of its own to make, and logs little", async () => {
    const { server, cluster, fill, takeWhatWasFreed, makeRoom } = await aServerOnASmallDisk();
    const agent = await cluster.join("a");
    await cluster.succeed(`service create --name web ${SLEEPER}`);
    const views = () => Promise.all([cluster.api.listServices(), cluster.api.listTasks(), cluster.api.listEvents()]);
    const before = await views();
    const linesLogged = () => (server.run.stdout + server.run.stderr).split("\n").length;
    const linesBefore = linesLogged();
    fill();

    const text = await exportOf(cluster.api);
    // Its doorbell is lost as the object is reset.
    await agent.run.printed(/disk is full/);
    for (const command of ["status", "node ls", "service ps web", "service inspect web", "cluster ls", "token ls"]) {
      takeWhatWasFreed();
      await cluster.succeed(command);
    }
    for (let round = 0; round < 30; round++) expect(await views()).toEqual(before);
    expect((await cluster.api.changes().next()).done).toBe(false);
    expectOneError(await cluster.start("service logs web").result, 1, "disk is full");
    expect(await exportOf(cluster.api)).toContain('"table":"services"');
    expect(linesLogged() - linesBefore).toBeLessThan(30);

    const other = await aServerOnASmallDisk();
    await other.cluster.api.importCluster([text]);
    expect(await other.cluster.json("service ls")).toMatchObject([{ name: "web" }]);
    makeRoom();
    await agent.run.printed(/in touch with the control plane again/);
    expect(await cluster.json("events --type node.down")).toEqual([]);
  });

  it("opens a cluster that had been put out of memory", async () => {
    const { cluster, files, fill, takeWhatWasFreed } = await aServerOnASmallDisk();
    await cluster.api.createService({ name: "web", image: "web:1", replicas: 0 });
    await cluster.succeed("cluster create other");
    const open = () => files().filter((name) => /[0-9a-f]{64}\.sqlite-shm$/.test(`${name}`));
    await eventually(() => expect(open()).toEqual([]));
    fill();
    expect(await cluster.json("service ls")).toMatchObject([{ name: "web" }]);
    takeWhatWasFreed();
    const clusters = await cluster.api.listClusters();
    expect(clusters.map(({ name, error }) => error ?? name)).toEqual(["default", "other"]);
    takeWhatWasFreed();
    expect(await exportOf(cluster.api)).toContain("web:1");
  });

  it("exports a cluster that is larger than the room that is left", async () => {
    const { cluster, fill, leaveFree } = await aServerOnASmallDisk();
    for (let count = 0; count < 12; count++) {
      await cluster.api.createService({ name: `large${count}`, image: "web:1", replicas: 0, env: LARGE_ENV });
    }
    fill();
    leaveFree(512 * 1024);
    expect(await exportOf(cluster.api)).toMatch(/large11.*\{"sha256":"\w+"\}\n$/s);
  });
});
