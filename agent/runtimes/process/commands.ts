// Sessions' commands, run as a task itself is: with its user, variables and working directory.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { PassThrough, type Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import type { Command } from "../../../schemas/protocol/session.ts";
import type { Template } from "../../../schemas/protocol/template.ts";
import { bootId, startTimeOf } from "../../host/process-identity.ts";
import { type CommandHandle, type Output, type RunningCommand, StartError } from "../access.ts";
import { END_GRACE_MS, endProcesses, MARKER_VARIABLE, stopSignalOf } from "../command-processes.ts";
import { isAlive, stopGroup } from "./group.ts";
import { resolveProgram } from "./program.ts";
import { inTerminal, resizerOf } from "./terminal.ts";

const DRAIN_MS = 250;

export async function startCommand(template: Template, order: Command, marker: string): Promise<RunningCommand> {
  const { terminal, user = template.user, workingDir = template.workingDir } = order;
  const env = { ...(terminal && { TERM: "xterm" }), ...template.env, ...order.env, [MARKER_VARIABLE]: marker };
  const program = await resolveProgram({ ...template, command: order.command, user, workingDir, env }).catch(
    (error: Error) => {
      throw error instanceof StartError ? error : new StartError(error.message, false);
    },
  );
  const {
    command: [name = "", ...args],
    ...options
  } = terminal ? inTerminal(program, terminal) : program;
  const child = spawn(name, args, { ...options, detached: true, stdio: Array(terminal ? 4 : 3).fill("pipe") });
  const exited = new Promise<number>((resolve) =>
    child.once("exit", (code, signal) => resolve(code ?? 128 + constants.signals[signal ?? "SIGKILL"])),
  );
  const { stdin, stdout, stderr, pid = 0 } = child;
  // Taken at once: Node discards what nobody is reading when a child exits.
  const output = merged(stdout, stderr, exited);
  const startTime = startTimeOf(pid) ?? "";
  await once(child, "spawn");
  stdin.on("error", () => {});
  if (!order.stdin && !terminal) stdin.end();
  return {
    handle: {
      runtime: "process",
      marker,
      hasTerminal: Boolean(terminal),
      leader: { bootId: bootId(), pid, startTime },
    },
    write: (bytes) => new Promise((resolve) => stdin.write(bytes, () => resolve())),
    endInput: () => stdin.end(),
    output,
    resize: terminal ? resizerOf(child.stdio[3] as Readable) : async () => {},
    exitCode: () => exited,
    detach() {
      for (const stream of [output, ...child.stdio]) stream?.destroy();
    },
  };
}

/** What a command leaves in the background may hold its pipes open, so after its exit they are read only until empty. */
function merged(stdout: Readable, stderr: Readable, exited: Promise<unknown>): Readable {
  const both = new PassThrough({ objectMode: true, highWaterMark: 4 });
  const sources = new Map([
    [stdout, "stdout"],
    [stderr, "stderr"],
  ] as const);
  let hasWaited = false;
  for (const [source, stream] of sources) {
    source.on("data", (bytes: Buffer) => {
      if (both.write({ stream, bytes } satisfies Output)) return;
      hasWaited = true;
      source.pause();
    });
    source.on("error", () => {}).on("close", () => sources.delete(source) && sources.size === 0 && both.end());
    both.on("drain", () => source.resume());
  }
  void exited.then(async () => {
    do {
      hasWaited = both.writableNeedDrain;
      await sleep(DRAIN_MS);
    } while (hasWaited && sources.size > 0);
    for (const source of sources.keys()) source.destroy();
  });
  return both;
}

export async function endCommand(handle: CommandHandle): Promise<void> {
  const leader = handle.leader && isAlive(handle.leader) ? handle.leader : undefined;
  await endProcesses(handle, leader?.pid);
  // Without /proc, only its group can be found.
  if (leader) await stopGroup(leader, stopSignalOf(handle), END_GRACE_MS);
}
