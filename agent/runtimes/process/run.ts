// One run of a task, from its start to its exit code.
import { randomBytes } from "node:crypto";
import { closeSync, openSync } from "node:fs";
import { bootId, startTimeOf } from "../../host/process-identity.ts";
import type { Instance } from "../runtime.ts";
import { isAlive, killOrphans } from "./group.ts";
import { beginOutput } from "./output.ts";
import { awaitDrained, withPipes } from "./pipes.ts";
import type { Program } from "./program.ts";
import { spawnSupervisor } from "./supervisor.ts";
import type { Run, TaskFolder, TaskRecord } from "./task-folder.ts";

/** What a shell would say of a program that got SIGKILL. */
const KILLED = 137;

export async function beginRun(
  folder: TaskFolder,
  record: TaskRecord,
  program: Program,
  onExit: () => void,
): Promise<Run> {
  const id = randomBytes(6).toString("hex");
  await folder.removeExitFiles(record.run);
  await awaitDrained(folder.path);
  beginOutput(folder);
  const supervisor = await withPipes(folder.path, (pipes) =>
    withFile(folder.createExitFile(id), "r+", (exit) => spawnSupervisor(program, { ...pipes, exit }, onExit)),
  ).catch((cause: Error) => {
    throw new Error(`can't start ${program.command[0]}: ${cause.message}`, { cause });
  });

  try {
    const run = { id, bootId: bootId(), pid: supervisor.pid, startTime: startTimeOf(supervisor.pid) ?? "" };
    await folder.write({ ...record, run });
    await supervisor.release();
    return run;
  } catch (error) {
    supervisor.cancel();
    throw error;
  }
}

/** Also clears up after a supervisor that was killed, and so couldn't do that itself. */
export function settleRun(folder: TaskFolder, run: Run | undefined): Pick<Instance, "state" | "exitCode"> {
  if (!run) return { state: "created" };
  if (isAlive(run)) return { state: "running" };
  const exitCode = folder.readExitCode(run);
  if (exitCode !== undefined) return { state: "exited", exitCode };

  killOrphans(run);
  try {
    // With a code on file, this pid is never signalled again.
    folder.writeExitCode(run, KILLED);
  } catch {
    // A disk that can't be written must not hide the tasks that run. The next look tries again.
  }
  return { state: "exited", exitCode: KILLED };
}

async function withFile<T>(path: string, flags: string, use: (descriptor: number) => Promise<T>): Promise<T> {
  const descriptor = openSync(path, flags, 0o600);
  try {
    return await use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
