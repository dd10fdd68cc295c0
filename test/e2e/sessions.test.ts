// What doesn't depend on an engine. test/testbed/sessions.test.ts has each command on each runtime.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import { eventually } from "../support/muster.ts";
import { notInstalled } from "../support/programs.ts";
import { describeUnless } from "../support/requirements.ts";
import { inTerminal } from "../support/terminal.ts";
import { expectOneError, SLEEPER, type TestCluster, useServer } from "./cluster.ts";
import { isAlive } from "./processes.ts";

const aCluster = useServer();

/** Passes plain requests on, and refuses every WebSocket. */
async function aStrictProxy(url: string): Promise<string> {
  const proxy = createServer((incoming, outgoing) => {
    const { method, headers } = incoming;
    const onward = request(`${url}${incoming.url}`, { method, headers, agent: false }, (answer) =>
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
    );
    incoming.pipe(onward.on("error", () => outgoing.destroy()));
  }).on("upgrade", (_, socket) => socket.end("HTTP/1.1 403 Forbidden\r\n\r\n"));
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
}

describeUnless(notInstalled(["script"]).join(", "), "sessions", () => {
  let cluster: TestCluster;
  const shell = (script: string, stdin?: null) => cluster.sandbox.shell(script, { env: cluster.env, stdin });
  beforeAll(async () => {
    cluster = await aCluster();
    await cluster.join("a");
    await cluster.succeed(`service create --name web --constraint node.name==a ${SLEEPER}`);
  });

  it("are for deploy and admin, and stats for read too", async () => {
    const { token } = await cluster.api.createToken({ role: "read" });
    for (const line of ["exec web id", "run web id", "cp web:/etc/passwd .", "port-forward web 0:80"])
      expectOneError(await cluster.run(`--token ${token} ${line}`), 1, "this needs the role admin or deploy");
    expect(await cluster.table(`stats --no-stream --token ${token}`)).toMatchObject([{ NAME: "web.1", NODE: "a" }]);
  });

  it("end with their token, restore the terminal, and leave an event with no content", async () => {
    const { id, token } = await cluster.api.createToken({ role: "deploy" });
    const terminal = await inTerminal(
      shell,
      `muster exec -it --token ${token} web -- sh -c 'echo "confidential $$"; exec sleep 600'`,
    );
    const [, pid] = await terminal.run.printed(/confidential (\d+)/);
    await cluster.api.removeToken(id);
    expect(await terminal.ending()).toBe("status 1, restored");
    expect(terminal.run.stdout).toContain("the token was revoked");
    await eventually(() => expect(isAlive({ pid: Number(pid) })).toBe(false));
    const events = JSON.stringify(await cluster.api.listEvents({ type: "session" }));
    expect(events).toContain(`deploy token ${id} opened a session of exec in web.1 on a`);
    expect(events + cluster.server.run.stderr).not.toContain("confidential");
  });

  it("end at Ctrl-C, when their reader goes, and when they idle", async () => {
    const sleeping = cluster.start("exec web.1 -- sh -c 'echo $$; exec sleep 600'");
    const [pid] = await sleeping.printed(/\d+/);
    expect(await sleeping.stop("SIGINT")).toMatchObject({ code: 130, stderr: "" });
    await eventually(() => expect(isAlive({ pid: Number(pid) })).toBe(false));
    expect(await shell("muster exec web.1 -- yes | head -n 1").result).toEqual({
      code: 141,
      stdout: "y\n",
      stderr: "",
    });
    expectOneError(await cluster.run("exec --idle-timeout 1s web.1 -- sleep 600"), 1, "the session was idle for 1s");
  });

  it("make a command wait for a reader that doesn't read", async () => {
    const flood = cluster.start("exec web.1 -- sh -c 'echo $$ >&2; exec cat /dev/zero'");
    flood.child.stdout.pause();
    const [pid] = await flood.printed(/\d+/);
    const written = () => Number(/wchar: (\d+)/.exec(readFileSync(`/proc/${pid}/io`, "utf8"))[1]);
    await eventually(() => expect(written()).toBeGreaterThan(4e6));
    // Another session's whole round passes the stalled one, and gives a flood time to show.
    await cluster.succeed("exec web.1 -- true");
    expect(written()).toBeLessThan(6e6);
    flood.child.stdout.destroy();
    await flood.result;
  });

  it("name a blocked WebSocket, at either end, and a host that refuses them", async () => {
    const url = await aStrictProxy(cluster.server.url);
    expectOneError(await cluster.run(`exec --url ${url} web.1 id`), 1, /can't open a WebSocket .* 403\. A proxy/);
    await Promise.all([cluster.join("b", "--url", url), cluster.join("c", "--refuse-sessions")]);
    await cluster.succeed(`service create --name all --mode global ${SLEEPER}`);
    expectOneError(await cluster.run("exec all.b id"), 1, /node b can't join the session: its WebSocket .* 403/);
    expectOneError(await cluster.run("cp all.c:/etc/passwd ."), 1, "its agent was started with --refuse-sessions");
    const { stdout, stderr } = await cluster.succeed("stats all --no-stream --json");
    expect(JSON.parse(stdout)).toMatchObject([{ node: "a" }]);
    expect(stderr).toMatch(/tasks on c are missing: .*--refuse-sessions\n.*tasks on b are missing: its WebSocket/);
  });

  it.each([
    ["exec -it web sh", 2, "standard input isn't a terminal"],
    ["exec web git log -- file", 2, "put -- right before the command"],
    ["exec -w tmp web.1 id", 1, "workingDir: must be an absolute path"],
    ["exec --idle-timeout 25h web id", 2, "idleTimeout: must be between 1s and 24h"],
    ["exec web/1 id", 2, "target: must be SERVICE, SERVICE.SLOT or a task's id"],
    ["run web.1 id", 1, "there is no service web.1"],
    ["cp a b", 2, "exactly one of the two must be TARGET:PATH"],
    ["cp web:a web:b", 2, "exactly one of the two must be TARGET:PATH"],
    ["cp web: .", 2, "lacks a path"],
    ["cp absent web:/", 1, "there is no file or folder absent"],
    ["port-forward web 70000", 2, "Expected PORT or LOCAL:PORT"],
    ["stats wbe", 1, "there is no service wbe"],
  ])("refuse %s", async (line, code, message) => {
    expectOneError(await cluster.run(line), code, message);
  });
});
