import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import type { Engine } from "../engine-api/engine.ts";
import { EngineError } from "../engine-api/errors.ts";
import { readFrames } from "../engine-api/frames.ts";
import { commandResult, LOOPBACK, MAX_PROBE_OUTPUT, probeNetwork, timedOut } from "../network-probe.ts";
import { portsOf } from "../ports.ts";
import type { Launch, Probe, ProbeResult } from "../runtime.ts";
import { containerPath, HasId, inspect } from "./inspect.ts";

const Exec = z.object({ Running: z.boolean(), ExitCode: z.int().nullish(), Pid: z.int().optional() });

export async function probeContainer(
  engine: Engine,
  { id, launch }: { id: string; launch: Launch },
  probe: Probe,
  timeoutMs: number,
): Promise<ProbeResult> {
  if (probe.kind === "command") return execute(engine, id, probe.command, timeoutMs);
  if (!engine.isLocal) return { passed: false, output: "HTTP and TCP checks need an engine on the agent's own host" };
  if (launch.template.network === "host") return probeNetwork(LOOPBACK, probe, timeoutMs);

  const container = await inspect(engine, id);
  if (container?.State.Status !== "running") throw new Error("its container isn't running");
  const networks = Object.values(container.NetworkSettings?.Networks ?? {});
  const address = networks.find((network) => network?.IPAddress)?.IPAddress;
  if (address) return probeNetwork(address, probe, timeoutMs);
  // A rootless engine's containers can be reached only through their published ports.
  const published = portsOf(launch).find(({ target, protocol }) => target === probe.port && protocol === "tcp");
  if (!published)
    return { passed: false, output: `its container has no address, and port ${probe.port} isn't published` };
  return probeNetwork(published.hostIp ?? LOOPBACK, { ...probe, port: published.hostPort }, timeoutMs);
}

async function execute(engine: Engine, id: string, command: string[], timeoutMs: number): Promise<ProbeResult> {
  const body = { Cmd: command, AttachStdout: true, AttachStderr: true };
  const path = `/exec/${(await engine.read(HasId, `${containerPath(id)}/exec`, { method: "POST", body })).Id}`;
  const signal = AbortSignal.timeout(Math.ceil(timeoutMs));
  try {
    let output = "";
    const start = { method: "POST", body: { Detach: false, Tty: false }, signal, silenceMs: 0 } as const;
    for await (const frames of readFrames(await engine.bytes(`${path}/start`, start))) {
      output = (output + frames.map(({ bytes }) => bytes).join("")).slice(-MAX_PROBE_OUTPUT);
    }
    // The output can end a moment before the exit is recorded.
    for (; ; await sleep(20, undefined, { signal })) {
      const { Running, ExitCode } = await engine.read(Exec, `${path}/json`);
      if (!Running && typeof ExitCode === "number") return commandResult(ExitCode, output);
    }
  } catch (error) {
    if (error instanceof EngineError) return { passed: false, output: error.message };
    if (!signal.aborted) throw error;
    const { Running, Pid } = await engine.read(Exec, `${path}/json`);
    if (Running && Pid && engine.isLocal) killInside(id, Pid);
    return timedOut(timeoutMs);
  }
}

/** The API can't end an exec, and hung checks would pile up. The cgroup proves that the pid means the same here. */
function killInside(containerId: string, pid: number): void {
  try {
    if (readFileSync(`/proc/${pid}/cgroup`, "utf8").includes(containerId)) process.kill(pid, "SIGKILL");
  } catch {
    // It has ended, or the agent isn't root.
  }
}
