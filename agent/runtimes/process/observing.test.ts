// What the agent learns of a process beside its state: its output, and its health.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { expect, it, onTestFinished } from "vitest";
import { aLaunch, OWNER } from "../launch.fixture.ts";
import { ProcessRuntime } from "./index.ts";

const signal = new AbortController().signal;
const eventually = (read) => expect.poll(read, { timeout: 20_000, interval: 20 });
const texts = async (output) => (await Readable.from(output).toArray()).flat().map(({ text }) => text);

async function run(script, template = {}) {
  const folder = mkdtempSync(join(tmpdir(), "processes-"));
  const runtime = new ProcessRuntime(join(folder, "tasks"));
  const launch = aLaunch({ command: ["sh", "-c", script], workingDir: folder, ...template });
  const id = await runtime.create(OWNER, launch);
  onTestFinished(async () => {
    await runtime.stop(id, 0);
    rmSync(folder, { recursive: true });
  });
  await runtime.start(id, launch);
  const exit = () => eventually(() => runtime.observe(OWNER)).toMatchObject({ instances: [{ state: "exited" }] });
  return { folder, runtime, launch, id, exit };
}

it("follows output through a restart, and keeps what came before a failure", async () => {
  const script =
    "if [ -e go ]; then sleep 0.05; printf again; else seq 3; until [ -e go ]; do sleep 0.02; done; echo end >&2; fi";
  const { folder, runtime, launch, id, exit } = await run(script);
  await eventually(() => texts(runtime.logs(id, {}).past(signal))).toEqual(["1", "2", "3"]);
  const reader = runtime.logs(id, { tail: 1 });
  expect(await texts(reader.past(signal))).toEqual(["3"]);

  writeFileSync(join(folder, "go"), "");
  await exit();
  const { date } = await runtime.observe(OWNER);
  await runtime.start(id, launch);
  await exit();
  expect(await texts(reader.next(signal))).toEqual(["end", "again"]);
  expect(await texts(reader.next(signal))).toEqual([]);

  await runtime.keep(id, date);
  const { instances, kept } = await runtime.observe(OWNER);
  expect([instances, kept]).toMatchObject([[], [{ service: "web", slot: "1", failedAt: date }]]);
  expect(await texts(runtime.logs(kept[0].id, { until: date, tail: 2 }).past(signal))).toEqual(["3", "end"]);
  await runtime.remove(kept[0].id);
  expect((await runtime.observe(OWNER)).kept).toEqual([]);
});

it.each([
  [["sh", "-c", "echo $WORD; sleep 600 &"], 20_000, { passed: true, output: "fine" }],
  [["sh", "-c", "exit 3"], 20_000, { passed: false, output: "exit code 3" }],
  [["nonesuch"], 20_000, { passed: false, output: "can't run nonesuch: no such executable file in PATH" }],
  [["sleep", "600"], 200, { passed: false, output: "no answer within 200ms" }],
])("runs the check %j with the task's variables", async (command, timeoutMs, result) => {
  const { runtime, launch, id } = await run("sleep 600", { env: { WORD: "fine" } });
  expect(await runtime.probe(id, launch, { kind: "command", command }, timeoutMs)).toEqual(result);
});
