// A session's first byte and its speed, beside Docker's own commands on the host. docs/benchmarks.md gives the method.
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { appendFileSync, closeSync, openSync, rmSync, statSync } from "node:fs";
import { Command } from "@commander-js/extra-typings";
import { MUSTER } from "../../test/support/muster.ts";
import { Cluster } from "../../test/testbed/support/cluster.ts";
import { ControlPlane } from "../../test/testbed/support/control-plane.ts";
import type { Host } from "../../test/testbed/support/host.ts";
import { WEB } from "../../test/testbed/support/testbed.ts";
import { onTestbed } from "../on-testbed.ts";
import { peakGrowthMb, workerdOn } from "../process-memory.ts";
import { count, printTable, verdict } from "../scale/tables.ts";
import { median } from "../statistics.ts";

const FIRST_BYTE_ROUNDS = 20;
const TARGETS = { extraMs: 150, speedShare: 0.25, growthMb: 50 };

interface Stage {
  cluster: Cluster;
  host: Host;
  /** What goes before `exec` or `cp`, and what each calls the container. */
  tools: Record<"docker" | "muster", { line: string[]; task: string }>;
  env: NodeJS.ProcessEnv;
}

/** Until its first byte of output, and until its end. It rejects unless the command succeeds. */
async function time(
  [program = "", ...args]: string[],
  env: NodeJS.ProcessEnv,
  files: { in?: string; out?: string } = {},
) {
  const input = files.in ? openSync(files.in, "r") : "ignore";
  const output = files.out ? openSync(files.out, "w") : "pipe";
  const began = performance.now();
  const child = spawn(program, args, { env, stdio: [input, output, "inherit"] });
  let firstByteMs = Number.NaN;
  child.stdout?.once("data", () => {
    firstByteMs = performance.now() - began;
  });
  const [code] = await once(child, "close");
  const totalMs = performance.now() - began;
  for (const file of [input, output]) if (typeof file === "number") closeSync(file);
  if (code !== 0) throw new Error(`${args.join(" ")} exited with ${code}`);
  return { firstByteMs, totalMs };
}

async function firstByte({ tools: { docker, muster }, env }: Stage): Promise<void> {
  const lines = {
    docker: [...docker.line, "exec", docker.task, "echo", "x"],
    muster: [...muster.line, "exec", muster.task, "--", "echo", "x"],
    // Each is started through the testbed's script, whose time is in both and cancels out.
    node: [process.execPath, "--eval", "process.stdout.write('x')"],
  };
  const samples = { docker: [] as number[], muster: [] as number[], node: [] as number[] };
  for (let round = 0; round < FIRST_BYTE_ROUNDS; round++) {
    for (const name of ["docker", "muster", "node"] as const)
      samples[name].push((await time(lines[name], env)).firstByteMs);
  }
  const [theirs, ours, node] = [median(samples.docker), median(samples.muster), median(samples.node)];
  const extraMs = ours - node - theirs;
  printTable(
    "To the first byte, in ms",
    ["docker exec", "muster exec", "Starting Node", "More, apart from Node", `At most ${TARGETS.extraMs}`],
    [[...[theirs, ours, node, extraMs].map((ms) => count(ms)), verdict(extraMs <= TARGETS.extraMs)]],
  );
}

async function transfers({ cluster, host, tools, env }: Stage, bytes: number, runs: number): Promise<void> {
  const [original, copy] = [`${host.folder}/original`, `${host.folder}/copy`];
  const block = randomBytes(10_000_000);
  for (let size = 0; size < bytes; size += block.length) appendFileSync(original, block);
  const { size } = statSync(original);
  const ways = {
    "cp, to the task": (task: string) => ({ args: ["cp", original, `${task}:/tmp/file`], files: {} }),
    "cp, from the task": (task: string) => ({ args: ["cp", `${task}:/tmp/file`, copy], files: {} }),
    "exec -i, to the task": (task: string) => ({
      args: ["exec", "-i", task, "sh", "-c", "cat > /dev/null"],
      files: { in: original },
    }),
    "exec, from the task": (task: string) => ({ args: ["exec", task, "cat", "/tmp/file"], files: { out: copy } }),
  };
  const rows: string[][] = [];
  const pids = [cluster.agents[0]?.pid, workerdOn(cluster.controlPlane.testbed)];
  const growth = await peakGrowthMb(pids, async () => {
    for (const [title, way] of Object.entries(ways)) {
      const speeds = { docker: [] as number[], muster: [] as number[] };
      for (let run = 0; run < runs; run++) {
        for (const name of ["docker", "muster"] as const) {
          const { args, files } = way(tools[name].task);
          const quiet = name === "muster" && args[0] === "cp" ? ["--quiet"] : [];
          speeds[name].push(size / 1_000 / (await time([...tools[name].line, ...args, ...quiet], env, files)).totalMs);
          if (title.includes("from")) await time(["cmp", original, copy], env);
          rmSync(copy, { force: true });
        }
      }
      const [theirs, ours] = [median(speeds.docker), median(speeds.muster)];
      rows.push([
        title,
        count(theirs),
        count(ours),
        count(ours / theirs, 2),
        verdict(ours / theirs >= TARGETS.speedShare),
      ]);
    }
  });
  printTable(`${count(size / 1e6)} MB, in MB/s`, ["", "Docker", "Muster", "Share", "At least a quarter"], rows);
  printTable(
    "Greatest growth in resident memory, in MB",
    ["Agent", "workerd", `Each under ${TARGETS.growthMb}`],
    [[...growth.map((mb) => count(mb)), verdict(growth.every((mb) => mb < TARGETS.growthMb))]],
  );
}

export async function run(flags: string[]): Promise<void> {
  const { megabytes, runs } = new Command("sessions")
    .option("--megabytes <count>", "in each transfer", Number, 1_000)
    .option("--runs <count>", "of each transfer", Number, 3)
    .parse(flags, { from: "user" })
    .opts();
  await onTestbed("sessions-bench", 1, async (testbed) => {
    const controlPlane = new ControlPlane(testbed);
    try {
      await controlPlane.start();
      const [cluster, host] = [await Cluster.create(controlPlane), testbed.hosts[0] as Host];
      await cluster.join(host);
      await cluster.deploy("web", WEB);
      const [container = ""] = await host.running("web");
      const tools = {
        docker: { line: [...host.prefix, "docker"], task: container },
        muster: { line: [...testbed.hub.prefix, process.execPath, MUSTER], task: "web.1" },
      };
      const stage = { cluster, host, tools, env: { PATH: process.env.PATH, ...controlPlane.envFor(cluster.name) } };
      await firstByte(stage);
      await transfers(stage, megabytes * 1e6, runs);
      await Promise.all(cluster.agents.map((agent) => agent.kill()));
    } finally {
      await controlPlane.dispose();
    }
  });
}
