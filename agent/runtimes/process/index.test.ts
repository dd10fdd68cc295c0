import { spawn } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, describe, expect, it, onTestFinished } from "vitest";
import { startTimeOf } from "../../host/process-identity.ts";
import { aLaunch, OWNER } from "../launch.fixture.ts";
import { ProcessRuntime } from "./index.ts";
import { recordedText } from "./output.fixture.ts";
import { awaitDrained } from "./pipes.ts";

const FOR_EVER = { command: ["sleep", "600"] };
const sh = (script) => ({ command: ["sh", "-c", script] });
const eventually = (read) => expect.poll(read, { timeout: 20_000, interval: 20 });

let folder = "";
let runtime = new ProcessRuntime(folder);
const instances = async (from = runtime) => (await from.observe(OWNER)).instances;

beforeEach(() => {
  folder = realpathSync(mkdtempSync(join(tmpdir(), "processes-")));
  runtime = new ProcessRuntime(folder);
});

afterEach(async () => {
  for (const { id } of await instances()) await runtime.stop(id, 0);
  rmSync(folder, { recursive: true });
});

async function create(template, task) {
  const launch = aLaunch(template, task);
  const id = await runtime.create(OWNER, launch);
  const file = (name) => join(folder, id, name);
  return {
    id,
    launch,
    file,
    start: () => runtime.start(id, launch),
    output: () => recordedText(file(".")),
    record: () => JSON.parse(readFileSync(file("task.json"), "utf8")),
  };
}

async function run(template, task) {
  const created = await create(template, task);
  await created.start();
  return created;
}

async function outputOf(template) {
  const task = await run(template);
  await eventually(instances).toMatchObject([{ state: "exited", exitCode: 0 }]);
  await awaitDrained(task.file("."));
  return task.output();
}

/** Runs a script that prints a pid first. */
async function runForPid(script) {
  const task = await run(sh(script));
  await eventually(task.output).toMatch(/^\d+\n/);
  return { ...task, pid: Number.parseInt(task.output(), 10) };
}

describe("a process's life", () => {
  it("goes from created to removed, and each step may be repeated", async () => {
    const { id, launch, start, record } = await create({ ...FOR_EVER, fenceAfterMs: 9_000 });
    expect(await instances()).toMatchObject([{ id, service: "web", state: "created", fenceAfterMs: 9_000 }]);
    await start();
    const running = record();
    expect(await runtime.create(OWNER, launch)).toBe(id);
    await start();
    expect(record()).toEqual(running);
    await expect(runtime.remove(id)).rejects.toThrow("still running");

    for (const _ of [1, 2]) await runtime.stop(id, 20_000);
    expect(await instances()).toMatchObject([{ state: "exited", exitCode: 143 }]);
    await start();
    expect(await instances()).toMatchObject([{ state: "running" }]);
    await runtime.stop(id, 0);
    for (const _ of [1, 2]) await runtime.remove(id);
    expect(await instances()).toEqual([]);
  });

  it.each(["SIGUSR1", "QUIT", "SIGINT"])("stops with %s, and keeps the program's own exit code", async (stopSignal) => {
    const task = await run({ ...sh("trap 'exit 42' USR1 QUIT INT; echo up; sleep 600 & wait"), stopSignal });
    await eventually(task.output).toBe("up\n");
    await runtime.stop(task.id, 20_000);
    expect(await instances()).toMatchObject([{ state: "exited", exitCode: 42 }]);
  });

  it("kills a program that outlasts its grace", async () => {
    const { id, pid } = await runForPid("trap '' TERM; echo $$; exec sleep 600");
    await runtime.stop(id, 100);
    expect(await instances()).toMatchObject([{ state: "exited", exitCode: 137 }]);
    expect(startTimeOf(pid)).toBeUndefined();
  });

  it("kills what a program leaves behind", async () => {
    const { pid } = await runForPid("sleep 600 & echo $!");
    await eventually(() => startTimeOf(pid)).toBeUndefined();
  });

  it("kills a program whose supervisor was killed", async () => {
    const { pid, record } = await runForPid("echo $$; exec sleep 600");
    process.kill(record().run.pid, "SIGKILL");
    await eventually(instances).toMatchObject([{ state: "exited", exitCode: 137 }]);
    await eventually(() => startTimeOf(pid)).toBeUndefined();
  });

  it("is adopted by the next runtime, and both are told of its exit", async () => {
    const { id, pid } = await runForPid("echo $$; exec sleep 600");
    const next = new ProcessRuntime(folder);
    expect(await instances(next)).toMatchObject([{ id, state: "running" }]);
    expect((await next.observe({ ...OWNER, node: "beta" })).instances).toEqual([]);
    const told = [runtime, next].map((each) => new Promise((resolve) => onTestFinished(each.watch(OWNER, resolve))));
    process.kill(pid, "SIGHUP");
    await Promise.all(told);
    expect(await instances(next)).toMatchObject([{ state: "exited", exitCode: 129 }]);
  });

  it.each([{ startTime: "earlier" }, { bootId: "earlier" }])(
    "leaves alone a stranger with its pid: %o",
    async (past) => {
      const stranger = spawn("sleep", ["600"], { detached: true });
      onTestFinished(() => stranger.kill());
      const { id, file, record } = await create(FOR_EVER);
      const { epoch } = await runtime.observe(OWNER);
      const stale = { id: "r1", bootId: epoch, pid: stranger.pid, startTime: startTimeOf(stranger.pid), ...past };
      writeFileSync(file("task.json"), JSON.stringify({ ...record(), run: stale }));
      expect(await instances()).toMatchObject([{ state: "exited" }]);
      await runtime.stop(id, 0);
      stranger.kill("SIGHUP");
      expect(await once(stranger, "exit")).toEqual([null, "SIGHUP"]);
    },
  );
});

describe("what a process is given", () => {
  it("has its arguments as they are", async () => {
    const words = ["a  b", "$HOME", "`x`; '", "*", ""];
    expect(await outputOf({ command: ["printf", "[%s]", ...words] })).toBe(words.map((word) => `[${word}]`).join(""));
  });

  it("has the template's variables, and none of the agent's but PATH and HOME", async () => {
    const env = { PLAIN: "a\nb", "app.mode": "$x 'y'" };
    const printEnv = [process.execPath, "--print", "JSON.stringify(process.env)"];
    const seen = JSON.parse(await outputOf({ command: printEnv, env, workingDir: folder }));
    expect(seen).toMatchObject({ ...env, PATH: process.env.PATH, PWD: folder });
    expect(Object.keys(seen).filter((name) => /VITEST|DOCKER|MUSTER/.test(name))).toEqual([]);
  });

  it.runIf(process.getuid() === 0).each([
    ["daemon", "1 1"],
    ["4321:daemon", "4321 1"],
    ["4321", "4321 4321"],
  ])("runs as %s", async (user, ids) => {
    expect(await outputOf({ ...sh("echo $(id -u) $(id -G)"), user })).toBe(`${ids}\n`);
  });
});

describe("a start that can't work", () => {
  it.each([
    [{ command: ["no-such-program"] }, "can't run no-such-program: no such executable file in PATH"],
    [{ command: ["/etc/passwd"] }, "can't run /etc/passwd: no such executable file"],
    [{ ...FOR_EVER, workingDir: "/no/such/folder" }, "the working directory /no/such/folder doesn't exist"],
    [{ ...FOR_EVER, user: "no-such-user" }, "this host has no user no-such-user"],
    [{ ...FOR_EVER, user: "0:no-such-group" }, "this host has no group no-such-group"],
  ])("says why: %j", async (template, message) => {
    await expect(run(template)).rejects.toThrow(message);
    expect(await instances()).toMatchObject([{ state: "created" }]);
  });

  it.each(["tcp", "udp"])("names a %s port that is taken", async (protocol) => {
    const holder =
      protocol === "tcp" ? createServer().listen(0, "127.0.0.1") : createSocket("udp4").bind(0, "127.0.0.1");
    await once(holder, "listening");
    const { port } = holder.address();
    const { start } = await create({ ...FOR_EVER, ports: [{ protocol }] }, { hostPorts: [port] });
    await expect(start()).rejects.toMatchObject({ port });
    await once(holder.close(), "close");
    await start();
  });

  it.runIf(existsSync("/dev/full"))("runs nothing that a full disk keeps it from recording", async () => {
    const { file, start, output } = await create(sh("echo ran"));
    symlinkSync("/dev/full", file("task.json.new"));
    const supervisorEnded = new Promise((resolve) => onTestFinished(runtime.watch(OWNER, resolve)));
    await expect(start()).rejects.toThrow(/can't write .*task\.json: .*no space left/);
    await supervisorEnded;
    expect(output()).toBe("");
  });

  it("neither kills nor doubles a task whose record is damaged, and sees the others", async () => {
    const { file, launch, pid } = await runForPid("echo $$; exec sleep 600");
    const other = await run(FOR_EVER, { slot: "2" });
    const whole = readFileSync(file("task.json"), "utf8");
    for (let length = 0; length < whole.length; length += 7) {
      writeFileSync(file("task.json"), whole.slice(0, length));
      expect(await instances()).toMatchObject([{ id: other.id, state: "running" }]);
      await expect(runtime.create(OWNER, launch)).rejects.toThrow("task.json is damaged");
    }
    writeFileSync(file("task.json"), whole);
    expect(startTimeOf(pid)).toBeDefined();
  });
});
