import { execFileSync } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdtempSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, it, onTestFinished, vi } from "vitest";
import { aLaunch, OWNER } from "../launch.fixture.ts";
import { ProcessRuntime } from "./index.ts";
import { outputFiles } from "./output.ts";
import { pipeFolderOf } from "./pipe-folder.ts";
import { MAX_OUTPUT_BYTES } from "./plain-files.ts";
import { hasRecorder } from "./recorder-process.ts";

const eventually = (read) => expect.poll(read, { timeout: 20_000, interval: 20 });
const { signal } = new AbortController();

let root = "";
let runtime = new ProcessRuntime(root);
const instances = async () => (await runtime.observe(OWNER)).instances;
const succeeded = () => eventually(instances).toMatchObject([{ state: "exited", exitCode: 0 }]);

beforeEach(() => {
  root = realpathSync(mkdtempSync(join(tmpdir(), "process-logs-")));
  runtime = new ProcessRuntime(root);
});

afterEach(async () => {
  for (const { id } of await instances()) await runtime.stop(id, 0);
  await eventually(() => hasRecorder(root)).toBe(false);
  for (const path of [pipeFolderOf(root), root]) rmSync(path, { recursive: true, force: true });
});

async function collect(output, lines = []) {
  for await (const some of output) for (const line of some) lines.push(line);
  return lines;
}

/** In the script, `gate x` waits until the test calls `open("x")`. */
async function run(script) {
  const gate = "gate() { until [ -e $1 ]; do sleep 0.02; done; }";
  const launch = aLaunch({ command: ["sh", "-c", `${gate}; ${script}`], workingDir: root });
  const id = await runtime.create(OWNER, launch);
  const start = () => runtime.start(id, launch);
  await start();
  const lines = (selection = {}) => collect(runtime.logs(id, selection).past(signal));
  const texts = async (selection) => (await lines(selection)).map(({ text }) => text);
  return { id, folder: join(root, id), start, lines, texts };
}

const open = (gate) => writeFileSync(join(root, gate), "");

it("gives equal lines of one millisecond times of their own", async () => {
  const { lines } = await run("yes | head -n 5000");
  await succeeded();
  const times = (await lines()).map(({ time }) => time);
  expect(times).toEqual([...new Set(times)].sort());
  expect(times).toHaveLength(5_000);
});

it("takes binary output, a very long line and a last line with no break", async () => {
  const long = "head -c 1000000 /dev/zero | tr '\\0' x";
  const { texts } = await run(`printf '\\0\\377\\rA\\n\\n'; ${long}; printf '\\n\\303'; gate on; printf '\\251nd'`);
  await eventually(async () => (await texts()).at(-1)).toBe("\ufffd");
  open("on");
  await succeeded();
  const all = await texts();
  expect([all[0], all[1], all.at(-1)]).toEqual(["\0\ufffd\rA", "", "énd"]);
  expect(all.slice(2, -1).join("")).toBe("x".repeat(1_000_000));
});

it("is followed through rotations, in private files of bounded size", async () => {
  const { id, folder } = await run(
    "for n in 0 1 2 3 4 5; do seq -f %0200.0f $((n * 10000 + 1)) $((n + 1))0000; gate $n; done",
  );
  const lines = [];
  const following = collect(runtime.logs(id, { follow: true }).next(signal), lines);
  for (const n of [0, 1, 2, 3, 4, 5]) {
    await eventually(() => lines.length).toBe((n + 1) * 10_000);
    open(`${n}`);
  }
  await following;
  expect(lines.filter(({ text }, index) => Number(text) !== index + 1)).toEqual([]);
  const files = outputFiles(folder).map(({ path }) => statSync(path));
  expect(files.map(({ mode, size }) => [mode & 0o777, size < 2.2e6])).toEqual(Array(4).fill([0o600, true]));
  expect(statSync(folder).mode & 0o777).toBe(0o700);
});

it.runIf(existsSync("/dev/full"))("lets a process run on when the disk is full", async () => {
  const { folder } = await run("gate full; seq 1000000");
  const [{ path }] = outputFiles(folder);
  symlinkSync("/dev/full", path.replace(/1\.log$/, "2.log"));
  open("full");
  await succeeded();
  expect(outputFiles(folder)).toHaveLength(2);
});

it.runIf(process.platform === "linux")(
  "loses neither the process nor its lines when the recorder is killed",
  async () => {
    const { texts } = await run("echo 0; gate killed; seq 30000");
    await eventually(texts).toEqual(["0"]);
    const pids = execFileSync("pgrep", ["-P", `${process.pid}`, "muster-output"], { encoding: "utf8" })
      .trim()
      .split("\n");
    process.kill(
      Number(pids.find((pid) => existsSync(`/proc/${pid}/cwd`) && readlinkSync(`/proc/${pid}/cwd`) === root)),
      "SIGKILL",
    );
    await eventually(() => hasRecorder(root)).toBe(false);
    open("killed");
    onTestFinished(runtime.watch(OWNER, vi.fn()));
    await succeeded();
    expect(await texts()).toEqual(Array.from({ length: 30_001 }, (_, index) => `${index}`));
  },
);

it("reads a plain file before the runs that followed it, and keeps only a few runs", async () => {
  const { folder, start, texts } = await run("printf run");
  writeFileSync(join(folder, "output.log"), "plain\n");
  await succeeded();
  expect([await texts(), await texts({ tail: 1 })]).toEqual([["plain", "run"], ["run"]]);
  for (const _ of Array(6)) await start().then(succeeded);
  expect(await texts()).toEqual(Array(5).fill("run"));
});

it("leaves the agent's folder fit to be copied, and no pipe behind a task", async () => {
  await run("exec sleep 600");
  const copy = `${root}-copy`;
  onTestFinished(() => rmSync(copy, { recursive: true, force: true }));
  cpSync(root, copy, { recursive: true });
  const [{ id }] = await instances();
  expect([existsSync(join(copy, id)), existsSync(pipeFolderOf(root))]).toEqual([true, true]);
  await runtime.stop(id, 0);
  await runtime.remove(id);
  expect(existsSync(pipeFolderOf(root))).toBe(false);
});

it("bounds a plain file", async () => {
  const { folder } = await run("exec sleep 600");
  writeFileSync(join(folder, "output.log"), Buffer.alloc(MAX_OUTPUT_BYTES + 1));
  onTestFinished(runtime.watch(OWNER, vi.fn()));
  await eventually(() => existsSync(join(folder, "output.log.1"))).toBe(true);
  expect(statSync(join(folder, "output.log")).size).toBe(0);
});
