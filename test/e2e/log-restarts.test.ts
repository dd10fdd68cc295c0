// A reader that follows gets each line once, whatever restarts.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import type { LogLine } from "../../schemas/protocol/logs.ts";
import { eventually } from "../support/muster.ts";
import { describeUnless } from "../support/requirements.ts";
import { QUICK, type TestCluster, useServer } from "./cluster.ts";

const aCluster = useServer();

/** A service whose task runs the shell commands that it is given. Each resolves once it has run. */
async function aShell(cluster: TestCluster) {
  const { sandbox, name } = cluster;
  const [script, inbox] = [join(sandbox.folder, `${name}.sh`), join(sandbox.folder, `${name}.in`)];
  const loop = `while :; do if [ -e ${inbox} ]; then mv ${inbox} ${inbox}.now; . ${inbox}.now; fi; sleep 0.05; done`;
  writeFileSync(script, `trap 'printf bye; exit' TERM; exec 9>&2 2>/dev/null; ${loop}`);
  await cluster.succeed(`service create --name talk ${QUICK} --process -- sh ${script}`);
  let count = 0;
  return async (commands: string, afterwards = "") => {
    const done = `${inbox}.${++count}`;
    writeFileSync(`${inbox}.new`, `{ ${commands}; } 2>&9; : > ${done}; ${afterwards}\n`);
    renameSync(`${inbox}.new`, inbox);
    await eventually(() => expect(existsSync(done)).toBe(true));
  };
}

async function aTalker() {
  const cluster = await aCluster();
  const agent = await cluster.join("a");
  return { cluster, agent, run: await aShell(cluster) };
}

it.each([
  ["SIGTERM", ""],
  ["SIGKILL", "--tail 1"],
] as const)("follows through an agent's %s, with each line once %s", async (signal, flags) => {
  const { cluster, agent, run } = await aTalker();
  await run("echo same");
  const following = cluster.start(`service logs --follow --timestamps --raw ${flags} talk`);
  await following.printed(/same/);
  await run("yes same | head -n 500; echo before; printf half");
  await following.printed(/before/);

  await agent.run.stop(signal);
  await run("echo way; yes same | head -n 1500");
  await cluster.join("a");
  await run("echo after");
  await following.printed(/after/);

  const texts = following.stdout.replaceAll(/^\S+ /gm, "");
  expect(texts).toBe(`${"same\n".repeat(501)}before\nhalfway\n${"same\n".repeat(1_500)}after\n`);
  expect((await cluster.succeed("service logs --timestamps --raw talk")).stdout).toBe(following.stdout);
});

it("gives the API's own readers each line once, too", async () => {
  const { cluster, agent, run } = await aTalker();
  await run("echo one");
  const texts: string[] = [];
  for await (const { lines } of cluster.api.logs("talk", { follow: true, tail: 1 })) {
    const isFirst = texts.length === 0 && lines.length > 0;
    texts.push(...lines.map(({ text }) => text));
    if (texts.includes("three")) break;
    if (!isFirst) continue;
    await agent.run.stop("SIGKILL");
    await run("echo two; echo three");
    await cluster.join("a");
  }
  expect(texts).toEqual(["one", "two", "three"]);
});

it("knows the time and the stream of what was written while the agent was away", async () => {
  const { cluster, agent, run } = await aTalker();
  await agent.run.stop("SIGKILL");
  const start = new Date().toISOString();
  await run("echo out; echo err >&2");
  await cluster.join("a");
  const read = (flags = "") => cluster.json(`service logs ${flags} talk`) as Promise<LogLine[]>;
  const away = await read();
  const middle = new Date().toISOString();
  await run("echo later");

  expect(away.map(({ stream, text }) => `${stream} ${text}`).sort()).toEqual(["stderr err", "stdout out"]);
  for (const { time } of away) expect(Date.parse(time)).toBeGreaterThanOrEqual(Date.parse(start));
  await eventually(async () => expect(await read(`--since ${middle}`)).toMatchObject([{ text: "later" }]));
  expect((await read()).slice(0, 2)).toEqual(away);
});

it("follows a task through a crash and a replacement, to its last word", async () => {
  const { cluster, run } = await aTalker();
  const following = cluster.start("service logs --follow --raw talk");
  await run("echo one; printf dying", "exit 1");
  await run("echo two");
  await following.printed(/two/);
  expect((await cluster.succeed("service logs --previous --raw talk")).stdout).toBe("one\ndying\n");
  await cluster.succeed("service restart talk");
  await run("echo three");
  await following.printed(/three/);
  expect(following.stdout).toBe("one\ndying\ntwo\nbye\nthree\n");
});

const cannotMount = spawnSync("unshare", ["-m", "true"]).status !== 0;

describeUnless(cannotMount && "root, for a mount namespace", "on a node's full disk", () => {
  it("a process runs on, and its log says that lines are missing", async () => {
    const cluster = await aCluster();
    const disk = join(cluster.sandbox.folder, "disk");
    mkdirSync(disk);
    const { run: agent } = cluster.sandbox.startAgent({
      prefix: ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=1m tmpfs "$0" && exec "$@"', disk],
      url: cluster.server.url,
      token: (await cluster.api.createToken({ role: "join" })).token,
      name: "a",
      data: join(disk, "agent"),
    });
    await eventually(async () => expect(await cluster.api.getNode("a")).toMatchObject({ status: "ready" }));
    const run = await aShell(cluster);
    // Only this agent sees the task's record, so it has to be the one that stops it.
    onTestFinished(async () => {
      await cluster.succeed("service rm talk");
      await eventually(() => expect(readdirSync(`${seen}/agent/processes`)).toEqual([]));
    });
    const seen = `/proc/${agent.child.pid}/root${disk}`;
    expect(() => writeFileSync(`${seen}/filler`, Buffer.alloc(2 ** 21))).toThrow("ENOSPC");
    await run("seq 200000 || exit");
    rmSync(`${seen}/filler`);
    await run("echo; echo room");
    await eventually(async () =>
      expect((await cluster.succeed("service logs --raw talk")).stdout).toMatch(/output is missing here.*\nroom\n$/s),
    );
  });
});
