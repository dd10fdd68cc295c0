import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, expect, it } from "vitest";
import type { Task } from "../../schemas/api/task.ts";
import { eventually, type Run, Sandbox } from "../support/muster.ts";
import { expectOneError } from "./cluster.ts";
import { descendantsOf, isAlive } from "./processes.ts";

let sandbox: Sandbox;
let temporary: string;
beforeEach(() => {
  sandbox = new Sandbox();
  temporary = join(sandbox.folder, "tmp");
  mkdirSync(temporary);
  return () => sandbox.dispose();
});

const startDev = (nodes: number) =>
  sandbox.start(["dev", "--nodes", `${nodes}`, "--listen", "127.0.0.1:0"], { env: { TMPDIR: temporary } });

/** Waits for each pattern to be printed after the one before it. */
const printedInOrder = (dev: Run, ...patterns: RegExp[]) =>
  dev.printed(new RegExp(patterns.map(({ source }) => source).join("[^]*")));

function processesOf(dev: Run, tasks: number) {
  const processes = descendantsOf(dev.child.pid);
  expect(processes.filter(({ command }) => command.startsWith("sleep "))).toHaveLength(tasks);
  return processes;
}

it("shows a task go running, lost, pruned and running, and then leaves nothing behind", async () => {
  const dev = startDev(3);
  await printedInOrder(dev, /Times are shortened/, /muster dev stop node-2/);
  await dev.printed(/3\/3 running/);
  const processes = processesOf(dev, 3);

  expect(await sandbox.run(["dev", "stop", "node-2"])).toMatchObject({ code: 0 });
  const lost = /node-2 +off +down +hello lost/;
  await dev.printed(lost);
  const tasks: Task[] = JSON.parse((await sandbox.run(["service", "ps", "hello", "--json"])).stdout);
  expect(tasks.map((task) => task.state)).toEqual(["running", "lost", "running"]);
  expectOneError(await sandbox.run(["dev", "stop", "node-9"]), 1, "node-1, node-2, node-3");
  expectOneError(await startDev(1).result, 1, "already running");

  const pruned = /node-2 +off +down +none \(pruned\)/;
  await printedInOrder(dev, lost, pruned);
  expect(dev.stdout).toContain("muster dev start node-2");
  expect(await sandbox.run(["dev", "start", "node-2"])).toMatchObject({ code: 0 });
  await printedInOrder(dev, pruned, /node-2 +on +ready +hello running/);

  await sandbox.run(["dev", "stop", "node-3"]);
  processes.push(...descendantsOf(dev.child.pid));
  dev.signal("SIGINT", { group: true });

  expect(await dev.result).toMatchObject({ code: 0, stderr: "" });
  expect(readdirSync(temporary)).toEqual([]);
  await eventually(() => expect(processes.filter(isAlive)).toEqual([]));
  expectOneError(await sandbox.run(["service", "ls"]), 1, "not logged in");
  expectOneError(await sandbox.run(["dev", "start", "node-1"]), 1, "isn't running");
});

it.each(["SIGHUP", "SIGKILL"] as const)("leaves nothing behind after %s", async (signal) => {
  const dev = startDev(1);
  await dev.printed(/1\/1 running/);
  const processes = processesOf(dev, 1);

  await dev.stop(signal);

  await eventually(() => expect(processes.filter(isAlive)).toEqual([]));
  expect(readdirSync(temporary)).toEqual([]);
});
