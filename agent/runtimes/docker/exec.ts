import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import type { Engine } from "../engine-api/engine.ts";
import { containerPath, HasId } from "./inspect.ts";

const Exec = z.object({ Running: z.boolean(), ExitCode: z.int().nullish(), Pid: z.int().optional() });

const execPath = (id: string) => `/exec/${encodeURIComponent(id)}`;

/** Makes an exec without starting it, and gives its id and its path in the API. */
export async function createExec(engine: Engine, container: string, options: object) {
  const body = { AttachStdout: true, AttachStderr: true, ...options };
  const { Id: id } = await engine.read(HasId, `${containerPath(container)}/exec`, { method: "POST", body });
  return { id, path: execPath(id) };
}

export const inspectExec = (engine: Engine, id: string) => engine.read(Exec, `${execPath(id)}/json`);

/** The output can end a moment before the exit is recorded. */
export async function exitCodeOf(engine: Engine, id: string, signal: AbortSignal): Promise<number> {
  for (let pauseMs = 2; ; pauseMs = Math.min(2 * pauseMs, 250)) {
    const { Running, ExitCode } = await inspectExec(engine, id);
    if (!Running && typeof ExitCode === "number") return ExitCode;
    await sleep(pauseMs, undefined, { signal });
  }
}

/** Whether a pid that the engine gave means the same process here. Its cgroup proves that. */
export function isVisible(engine: Engine, container: string, pid: number | undefined): pid is number {
  try {
    return engine.isLocal && readFileSync(`/proc/${pid}/cgroup`, "utf8").includes(container);
  } catch {
    return false;
  }
}
