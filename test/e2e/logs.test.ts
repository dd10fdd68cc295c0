import { appendFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import type { LogLine } from "../../schemas/protocol/logs.ts";
import { eventually, Sandbox } from "../support/muster.ts";
import { expectOneError, QUICK, TestCluster } from "./cluster.ts";

const sandbox = new Sandbox();
let cluster: TestCluster;

beforeAll(async () => {
  cluster = new TestCluster(sandbox, await sandbox.startServer());
  await Promise.all([cluster.join("a"), cluster.join("b")]);
});
afterAll(() => sandbox.dispose());

/** A global service whose tasks print what the test tells them to. */
async function aSpeaker(name: string) {
  const script = (node: string) => join(sandbox.folder, `${name}-${node}`);
  for (const node of ["a", "b"]) writeFileSync(script(node), "");
  await cluster.succeed(
    `service create --name ${name} --mode global ${QUICK} --process -- tail -n +1 -s 0.05 -f ${script("{{.Node.Hostname}}")}`,
  );
  return (node: string, text: string) => appendFileSync(script(node), `${text}\n`);
}

it("merges nodes by time, selects lines, and lets no escape through", async () => {
  const say = await aSpeaker("chat");
  const following = cluster.start("service logs --follow chat");
  say("b", "one");
  await following.printed(/one/);
  say("a", "two\n\x1b[2J\tthree");
  await following.printed(/three/);
  expect(await following.stop()).toMatchObject({ code: 0, stderr: "" });

  const [all, last, future, lines] = await Promise.all([
    cluster.succeed("service logs --since 1h chat"),
    cluster.succeed("service logs --tail 1 --raw --timestamps chat"),
    cluster.json("service logs --since 2999-01-01 chat"),
    cluster.json("service logs chat") as Promise<LogLine[]>,
  ]);
  expect(all.stdout).toBe("chat.b@b | one\nchat.a@a | two\nchat.a@a | \\u001b[2J\tthree\n");
  expect(last.stdout).toMatch(/^\S+Z one\n\S+Z \S+\tthree\n$/);
  expect(future).toEqual([]);
  expect(lines.map(({ text }) => text)).toEqual(["one", "two", "\x1b[2J\tthree"]);
  expectOneError(await cluster.run("service logs --follow absent"), 1, "there is no service absent");
});

it("brings every line of a long log, in order", async () => {
  await cluster.succeed("service create --name counter --mode job --process -- seq 20000");
  const { stdout } = await cluster.succeed("service logs --raw counter");
  expect(stdout).toBe(Array.from({ length: 20_000 }, (_, index) => `${index + 1}\n`).join(""));
});

it("follows through a restart of the control plane, with each line once", async () => {
  const say = await aSpeaker("steady");
  const following = cluster.start("service logs --follow --raw steady");
  say("a", "before");
  await following.printed(/before/);

  await cluster.server.run.stop("SIGKILL");
  say("a", "during");
  await following.printed(/trying again/);
  await sandbox.startServer({ listen: new URL(cluster.server.url).host });
  await following.printed(/during/);
  say("a", "after");
  await eventually(() => expect(following.stdout).toBe("before\nduring\nafter\n"));
});
