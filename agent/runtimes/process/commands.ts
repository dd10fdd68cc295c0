// Sessions' commands, run as a task itself is: with its user, variables and working directory.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import { PassThrough, type Readable } from "node:stream";
import type { Command } from "../../../schemas/protocol/session.ts";
import type { Template } from "../../../schemas/protocol/template.ts";
import { bootId, startTimeOf } from "../../host/process-identity.ts";
import type { CommandHandle, Output, RunningCommand } from "../access.ts";
import { END_GRACE_MS, endProcesses, MARKER_VARIABLE, stopSignalOf } from "../command-processes.ts";
import { isAlive, stopGroup } from "./group.ts";
import { resolveProgram } from "./program.ts";
import { inTerminal, resizerOf } from "./terminal.ts";

export async function startCommand(template: Template, order: Command, marker: string): Promise<RunningCommand> {
  const { terminal, user = template.user, workingDir = template.workingDir } = order;
  const env = { ...(terminal && { TERM: "xterm" }), ...template.env, ...order.env, [MARKER_VARIABLE]: marker };
  const program = await resolveProgram({ ...template, command: order.command, user, workingDir, env });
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
  const output = merged(stdout, stderr);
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

function merged(stdout: Readable, stderr: Readable): Readable {
  const both = new PassThrough({ objectMode: true, highWaterMark: 1 });
  let open = 2;
  for (const [stream, source] of [
    ["stdout", stdout],
    ["stderr", stderr],
  ] as const) {
    source.on("data", (bytes: Buffer) => both.write({ stream, bytes } satisfies Output) || source.pause());
    source.on("error", () => {}).on("close", () => --open === 0 && both.end());
    both.on("drain", () => source.resume());
  }
  return both;
}

export async function endCommand(handle: CommandHandle): Promise<void> {
  const leader = handle.leader && isAlive(handle.leader) ? handle.leader : undefined;
  await endProcesses(handle, leader?.pid);
  // Without /proc, only its group can be found.
  if (leader) await stopGroup(leader, stopSignalOf(handle), END_GRACE_MS);
}
