import type { Engine } from "../engine-api/engine.ts";
import { EngineError } from "../engine-api/errors.ts";
import { readFrames } from "../engine-api/frames.ts";
import { commandResult, MAX_PROBE_OUTPUT, probeNetwork, timedOut } from "../network-probe.ts";
import type { Launch, Probe, ProbeResult } from "../runtime.ts";
import { createExec, exitCodeOf, inspectExec, isVisible } from "./exec.ts";
import { findPort } from "./port-address.ts";

export async function probeContainer(
  engine: Engine,
  { id, launch }: { id: string; launch: Launch },
  probe: Probe,
  timeoutMs: number,
): Promise<ProbeResult> {
  if (probe.kind === "command") return execute(engine, id, probe.command, timeoutMs);
  if (!engine.isLocal) return { passed: false, output: "HTTP and TCP checks need an engine on the agent's own host" };
  const found = await findPort(engine, { id, launch }, probe.port);
  if (!found) return { passed: false, output: `its container has no address, and port ${probe.port} isn't published` };
  return probeNetwork(found.host, { ...probe, port: found.port }, timeoutMs);
}

async function execute(engine: Engine, id: string, command: string[], timeoutMs: number): Promise<ProbeResult> {
  const exec = await createExec(engine, id, { Cmd: command });
  const signal = AbortSignal.timeout(Math.ceil(timeoutMs));
  try {
    let output = "";
    const start = { method: "POST", body: { Detach: false, Tty: false }, signal, silenceMs: 0 } as const;
    for await (const frames of readFrames(await engine.bytes(`${exec.path}/start`, start))) {
      output = (output + frames.map(({ bytes }) => bytes).join("")).slice(-MAX_PROBE_OUTPUT);
    }
    return commandResult(await exitCodeOf(engine, exec.id, signal), output);
  } catch (error) {
    if (error instanceof EngineError) return { passed: false, output: error.message };
    if (!signal.aborted) throw error;
    const { Running, Pid } = await inspectExec(engine, exec.id);
    if (Running && isVisible(engine, id, Pid)) kill(Pid);
    return timedOut(timeoutMs);
  }
}

/** The API can't end an exec, and hung checks would pile up. */
function kill(pid: number): void {
  try {
    process.kill(pid, "SIGKILL");
  } catch {
    // It has ended, or the agent isn't root.
  }
}
