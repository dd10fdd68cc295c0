import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, it } from "vitest";
import { eventually, Sandbox } from "../support/muster.ts";
import { expectOneError, QUICK, TestCluster } from "./cluster.ts";
import { startReceiver } from "./receiver.ts";

let sandbox: Sandbox;
beforeEach(() => {
  sandbox = new Sandbox();
  return () => sandbox.dispose();
});

/** Starts a global service that is given the secret `password`, and returns what its tasks have seen. */
async function aUser(cluster: TestCluster): Promise<() => string[]> {
  const file = join(sandbox.folder, "seen");
  const program = `sh -c 'echo $PASSWORD >> ${file}; exec sleep 600'`;
  await cluster.succeed(
    `service create --name web --mode global --secret source=password,env=PASSWORD ${QUICK} --process -- ${program}`,
  );
  return () => readFileSync(file, "utf8").trim().split("\n");
}

const contentsOf = (folder: string) =>
  readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "latin1"))
    .join("\n");

it("rolls services onto a secret's new version, and keeps secrets and tokens out of logs and off disk", async () => {
  const server = await sandbox.startServer();
  const cluster = new TestCluster(sandbox, server);
  const agent = await cluster.join("a");
  await cluster.succeed("secret create password -", "first-hunter2");
  const seen = await aUser(cluster);

  expect((await cluster.succeed("secret create password -", "second-hunter2")).stderr).toContain(
    "version 2 of secret password, which rolls web",
  );
  await eventually(() => expect(seen()).toEqual(["first-hunter2", "second-hunter2"]));
  const { url } = await startReceiver(500);
  const [listed, inUse, empty, webhook] = await Promise.all([
    cluster.table("secret ls"),
    cluster.run("secret rm password"),
    cluster.run("secret create password -", ""),
    cluster.api.createWebhook({ name: "ops", url }),
    cluster.succeed("registry login https://registry.example.com/v2/ -u ada --password-stdin", "third-hunter2\n"),
    cluster.run("node ls --token a-wrong-hunter2"),
  ]);
  expect(listed).toMatchObject([{ NAME: "password", VERSION: "2", SERVICES: "web" }]);
  expectOneError(inUse, 1, "web");
  expectOneError(empty, 2, "stdin is empty");
  expect(await cluster.table("registry ls")).toMatchObject([{ HOST: "registry.example.com" }]);
  await cluster.succeed("registry logout registry.example.com");
  await cluster.run("webhook test ops");

  const values = ["first", "second", "third"].map((word) => btoa(`${word}-hunter2`).slice(0, 16));
  const secrets = ["hunter2", ...values, webhook.secret, new URL(url).pathname];
  const key = readFileSync(join(server.data, "key"), "utf8").trim();
  for (const log of [server.run.stderr, agent.run.stderr]) {
    for (const line of log.trimEnd().split("\n")) {
      expect(JSON.parse(line)).toMatchObject({
        time: expect.any(String),
        level: expect.any(String),
        message: expect.any(String),
      });
    }
    expect([...secrets, server.adminToken, key].filter((secret) => log.includes(secret))).toEqual([]);
    expect(log, "a signed token").not.toMatch(/eyJ[\w-]+\./);
  }
  for (const folder of [server.data, agent.data]) {
    const contents = contentsOf(folder);
    expect(
      secrets.filter((secret) => contents.includes(secret)),
      folder,
    ).toEqual([]);
  }
});

it("loses no secret and no node when MUSTER_KEY is rotated while a node is offline", async () => {
  const [old, fresh] = ["o".repeat(40), "n".repeat(40)];
  let server = await sandbox.startServer({ env: { MUSTER_KEY: old } });
  async function restartWith(keys: string) {
    await server.run.stop();
    server = await sandbox.startServer({ listen: new URL(server.url).host, env: { MUSTER_KEY: keys } });
  }
  const cluster = new TestCluster(sandbox, server);
  const [, offline] = await Promise.all([cluster.join("a"), cluster.join("b")]);
  await cluster.succeed("secret create password -", "hunter2");
  const seen = await aUser(cluster);
  const nodeIds = async () => (await cluster.api.listNodes()).map(({ id }) => id);
  const before = await nodeIds();

  await offline.run.stop();
  await restartWith(`${fresh},${old}`);
  expect((await cluster.succeed("cluster rekey")).stdout).toContain("Encrypted 1 value anew");
  await eventually(async () => expect((await cluster.api.rekey()).nodes).toEqual(["b"]));
  expect((await cluster.succeed("cluster rekey")).stderr).toContain("until these nodes have checked in: b");
  await cluster.join("b");
  await eventually(async () => expect((await cluster.api.rekey()).nodes).toEqual([]));

  await restartWith(fresh);
  await cluster.succeed("service restart web");
  await eventually(() => expect(seen()).toEqual(Array(4).fill("hunter2")));
  expect(await nodeIds()).toEqual(before);
});
