import { spawn } from "node:child_process";
import { once } from "node:events";
import type { Template } from "../../../schemas/protocol/template.ts";
import { messageOf } from "../../platform/platform.ts";
import { commandResult, MAX_PROBE_OUTPUT, timedOut } from "../network-probe.ts";
import type { ProbeResult } from "../runtime.ts";
import { resolveProgram } from "./program.ts";

/** Runs a check as the task itself is run: with its user, variables and working directory. */
export async function probeByCommand(template: Template, command: string[], timeoutMs: number): Promise<ProbeResult> {
  const signal = AbortSignal.timeout(Math.ceil(timeoutMs));
  try {
    const { command: _, ...options } = await resolveProgram({ ...template, command });
    const [name = "", ...args] = command;
    const child = spawn(name, args, { ...options, detached: true, stdio: ["ignore", "pipe", "pipe"] });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding("utf8").on("data", (text: string) => {
        output = (output + text).slice(-MAX_PROBE_OUTPUT);
      });
    }
    // What it left running would otherwise hold its output open.
    child.once("exit", () => killGroup(child.pid));
    const [code, endedBy] = await once(child, "close", { signal }).catch((error: unknown) => {
      if (child.exitCode === null && child.signalCode === null) killGroup(child.pid);
      for (const stream of [child.stdout, child.stderr]) stream.destroy();
      throw error;
    });
    return commandResult(code ?? endedBy, output);
  } catch (error) {
    return signal.aborted ? timedOut(timeoutMs) : { passed: false, output: messageOf(error) };
  }
}

function killGroup(pid: number | undefined): void {
  try {
    if (pid) process.kill(-pid, "SIGKILL");
  } catch {
    // It has gone already.
  }
}
