// The volume commands against a real control plane. The testbed has them with real files.
import { randomBytes } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import { describe, expect, it } from "vitest";
import { MAIN_STREAM } from "../../streams/wire.ts";
import { POLICY, SNAPSHOT, type VolumeNode, withDatabase } from "../browser/volume-node.ts";
import { eventually } from "../support/muster.ts";
import { expectOneError, useServer } from "./cluster.ts";

const newCluster = useServer();

/** Larger than a stream's window. */
const ARCHIVE = randomBytes(6_000_000).fill(0, 0, 2);
const SET_POLICY = "volume policy set data --repository /mnt/backups --password-secret restic";

async function aDatabase() {
  const cluster = await newCluster();
  const folder = mkdtempSync(join(cluster.sandbox.folder, "archives-"));
  return { cluster, folder, file: join(folder, "data.tar"), ...(await withDatabase(cluster.api)) };
}

describe("volume move", () => {
  it("tells of each phase, waits for the service, and leaves a copy for prune", async () => {
    const { cluster, a } = await aDatabase();
    a.leaves.add("send");
    const move = cluster.start("volume move data b");
    await move.printed(/data: copying .* to b/);
    expect(await cluster.table("volume ls")).toMatchObject([{ SIZE: "1 GiB", "UNDER WAY": "move to b: copying" }]);
    await a.finish("send");
    expect(await move.result).toMatchObject({ code: 0, stderr: expect.stringMatching(/Moved data to b.*db: 1\/1/s) });

    expect((await cluster.succeed("volume ls")).stderr).toContain('on a: delete it with "muster volume prune data"');
    expect((await cluster.succeed("volume prune data")).stdout).toContain("on a");
    expect(await cluster.json("volume inspect data")).toMatchObject({ node: "b", staleOn: [] });
  });

  it("goes on after Ctrl-C, until it is cancelled", async () => {
    const { cluster, a } = await aDatabase();
    a.leaves.add("send");
    const move = cluster.start("volume move data b");
    await move.printed(/copying/);
    expect(await move.stop("SIGINT")).toMatchObject({
      code: 130,
      stderr: expect.stringContaining("volume cancel data"),
    });
    expect(await cluster.api.volumes.operations()).toMatchObject([{ state: "running" }]);

    await cluster.succeed("volume cancel data");
    expect(await cluster.api.listVolumes()).toMatchObject([{ node: "a", operation: null }]);
    expectOneError(await cluster.run("volume cancel data"), 1, "nothing is under way");
  });

  it("is done by a drain that is asked to", async () => {
    const { cluster } = await aDatabase();
    expectOneError(await cluster.run("node update --label-add x=y --move-volumes a"), 2, "--availability drain");
    expect((await cluster.succeed("node update --availability drain -d a")).stderr).toContain("--move-volumes");
    expect((await cluster.succeed("node update --availability drain --move-volumes a")).stderr).toContain(
      "safe to reboot",
    );
    expect(await cluster.api.listVolumes()).toMatchObject([{ node: "b" }]);
  });
});

it("a forced node rm warns of the data that it gives up", async () => {
  const { cluster } = await aDatabase();
  expect((await cluster.succeed("node rm --force b")).stderr).toBe("");
  expect((await cluster.succeed("node rm --force a")).stderr).toBe("warning: db may now start without volume data\n");
});

describe("volume export", () => {
  async function sendFrom(node: VolumeNode) {
    await eventually(() => expect(node.sessions).toHaveLength(1));
    const link = await node.joinSession(node.sessions[0].id);
    await link.stream(MAIN_STREAM).pipeFrom([ARCHIVE]);
    return link;
  }

  it("saves the archive, and warns of writers and of what the node says", async () => {
    const { cluster, a, file } = await aDatabase();
    const run = cluster.start(`volume export data ${file}`);
    (await sendFrom(a)).send({ type: "done", warning: "a file has changed" });
    expect(await run.result).toMatchObject({
      code: 0,
      stderr: expect.stringMatching(/scale db=0.*a file has changed/s),
    });
    expect(readFileSync(file).equals(ARCHIVE)).toBe(true);
  });

  it("keeps no archive that the node doesn't vouch for", async () => {
    const { cluster, a, file, folder } = await aDatabase();
    const run = cluster.start(`volume export data ${file}`);
    (await sendFrom(a)).send({ type: "error", message: "the disk has failed" });
    expect(await run.result).toMatchObject({ code: 1, stderr: expect.stringContaining("the disk has failed") });
    expect(readdirSync(folder)).toEqual([]);
  });
});

describe("volume import", () => {
  async function receiveOn(node: VolumeNode) {
    const step = await node.asked("receive");
    return { step, stream: (await node.joinSession(step.session)).stream(MAIN_STREAM) };
  }

  async function anImport(content: Uint8Array) {
    const setting = await aDatabase();
    setting.a.leaves.add("receive");
    writeFileSync(setting.file, content);
    const run = setting.cluster.start(`volume import data ${setting.file} --overwrite`);
    return { ...setting, run, ...(await receiveOn(setting.a)) };
  }

  it("sends the archive, gunzipped, and waits for the service", async () => {
    const { a, run, stream } = await anImport(gzipSync(ARCHIVE));
    expect((await buffer(stream)).equals(ARCHIVE)).toBe(true);
    await a.finish("receive");
    expect(await run.result).toMatchObject({ code: 0, stderr: expect.stringMatching(/Imported data on a.*db: 1\/1/s) });
  });

  it("gives the node's reason, and not the broken link's", async () => {
    const { a, run, step, stream } = await anImport(ARCHIVE);
    stream.reset();
    await a.endStep(step, { failure: { message: "it isn't a tar archive" } });
    expect(await run.result).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/^error: .*isn't a tar archive$/m),
    });
  });

  it("is cancelled when the file is cut short", async () => {
    const { cluster, run, stream } = await anImport(gzipSync(ARCHIVE).subarray(0, -4));
    await expect(buffer(stream)).rejects.toThrow();
    expect(await run.result).toMatchObject({ code: 1, stderr: expect.stringMatching(/is cancelled.*can't read/s) });
    await eventually(async () => expect(await cluster.api.volumes.operations()).toMatchObject([{ state: "failed" }]));
  });

  it("is cancelled by Ctrl-C", async () => {
    const { cluster, run } = await anImport(ARCHIVE);
    expect(await run.stop("SIGINT")).toMatchObject({ code: 130, stderr: expect.stringContaining("is cancelled") });
    await eventually(async () => expect(await cluster.api.volumes.operations()).toMatchObject([{ state: "failed" }]));
  });

  it("begins nothing without its file", async () => {
    const { cluster, file } = await aDatabase();
    expectOneError(await cluster.run(`volume import data ${file} --overwrite`), 1, "no such file");
    expectOneError(await cluster.run("volume import data - --overwrite"), 1, "stdin: it is empty");
    expect(await cluster.api.volumes.operations()).toEqual([]);
  });
});

describe("backups", () => {
  it("have a policy that flags replace whole", async () => {
    const { cluster } = await aDatabase();
    await cluster.succeed(
      `${SET_POLICY} --secret source=restic,env=KEY -e A=b --schedule @yearly --time-zone Europe/Oslo --keep-daily 7 --command 'dump | cat'`,
    );
    const policy = {
      ...POLICY,
      secrets: [{ source: "restic", env: "KEY" }],
      env: { A: "b" },
      schedule: { cron: "@yearly", timeZone: "Europe/Oslo" },
      keep: { daily: 7 },
      command: ["/bin/sh", "-c", "dump | cat"],
    };
    expect(await cluster.json("volume policy ls")).toEqual([{ volume: "data", policy, service: null }]);
    await cluster.succeed(SET_POLICY);
    expect(await cluster.api.volumes.policies()).toEqual([{ volume: "data", policy: POLICY }]);
    await cluster.succeed("volume policy rm data");
    expect(await cluster.json("volume policy ls")).toEqual([]);
  });

  it("keep a spec's policy when its mount is given again", async () => {
    const { cluster } = await aDatabase();
    const { spec } = await cluster.api.getService("db");
    await cluster.api.updateService({ ...spec, mounts: [{ ...spec.mounts[0], backup: POLICY }] });
    await cluster.succeed("service update -d --mount-rm /data --volume-add data:/new db");
    expect(await cluster.table("volume policy ls")).toMatchObject([{ VOLUME: "data", "SET BY": "service db" }]);
    expect((await cluster.succeed("service update --dry-run --mount-rm /new db")).stdout).toContain(
      "- backup of data: ",
    );
  });

  it("are made, listed and restored", async () => {
    const { cluster } = await aDatabase();
    await cluster.succeed(SET_POLICY);
    expect((await cluster.succeed("volume backup data")).stdout).toBe(`${SNAPSHOT.id}\n`);
    expect(await cluster.table("volume ls")).toMatchObject([{ "LAST BACKUP": expect.stringMatching(/s ago$/) }]);
    expect(await cluster.json("volume snapshots data")).toEqual([SNAPSHOT]);
    const { stderr } = await cluster.succeed("volume restore data --node b --overwrite");
    expect(stderr).toContain(`Restored data on b from snapshot ${SNAPSHOT.id}, of ${SNAPSHOT.time}`);
    expect((await cluster.succeed("secret create restic -", "new")).stderr).toContain("the password of /mnt/backups");
  });

  it("that fail say why, there and in the list", async () => {
    const { cluster, a } = await aDatabase();
    await cluster.succeed(SET_POLICY);
    a.leaves.add("backup");
    const run = cluster.start("volume backup data");
    await a.endStep(await a.asked("backup"), { failure: { message: "the bucket is full" } });
    expect(await run.result).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("bucket is full") });
    expect(await cluster.succeed("volume ls")).toMatchObject({
      stdout: expect.stringContaining("none yet (last failed)"),
      stderr: expect.stringContaining("the bucket is full"),
    });
  });
});
