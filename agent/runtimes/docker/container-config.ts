import type { Template } from "../../../schemas/template.ts";
import { portsOf } from "../ports.ts";
import type { Launch, Owner } from "../runtime.ts";
import { imageOf } from "./images.ts";
import { labelsFor } from "./labels.ts";

/** What is known of the engine that will be given the config. */
export interface EngineDefaults {
  LoggingDriver?: string | undefined;
}

/** The body of `POST /containers/create`. It sets no restart policy: the agent restarts tasks itself. */
export function containerConfig(owner: Owner, launch: Launch, engine: EngineDefaults) {
  const { template } = launch;
  const bindings = portBindings(launch);
  return {
    Image: imageOf(template),
    ...program(template),
    Env: Object.entries(template.env ?? {}).map(([name, value]) => `${name}=${value}`),
    Labels: labelsFor(owner, launch),
    User: template.user,
    WorkingDir: template.workingDir,
    Hostname: template.hostname,
    StopSignal: template.stopSignal,
    StopTimeout: wholeSeconds(template.stopGraceMs),
    ExposedPorts: Object.fromEntries(Object.keys(bindings).map((port) => [port, {}])),
    HostConfig: {
      NetworkMode: template.network,
      PortBindings: bindings,
      Mounts: template.mounts?.map(mount),
      ...resources(template),
      LogConfig: engine.LoggingDriver === "json-file" ? ROTATED_LOG : undefined,
    },
  };
}

/** Rounded down, because a grace period is a deadline that a fence may depend on. */
export const wholeSeconds = (ms: number) => Math.max(0, Math.floor(ms / 1_000));

// Left to itself, this driver fills the disk.
const ROTATED_LOG = { Type: "json-file", Config: { "max-size": "10m", "max-file": "3" } };

function program({ entrypoint, command }: Template) {
  if (entrypoint === undefined || entrypoint.some(Boolean)) return { Entrypoint: entrypoint, Cmd: command };
  // Engines differ on how an entrypoint is cleared, but agree on how it is replaced.
  if (!command?.length) throw new Error("the entrypoint is empty and there is no command, so there is nothing to run");
  return { Entrypoint: command };
}

function portBindings(launch: Launch) {
  const bindings: Record<string, { HostIp: string; HostPort: string }[]> = {};
  if (launch.template.network === "host") return bindings;
  for (const { hostPort, target = hostPort, protocol, hostIp = "" } of portsOf(launch)) {
    const port = `${target}/${protocol}`;
    bindings[port] = [...(bindings[port] ?? []), { HostIp: hostIp, HostPort: String(hostPort) }];
  }
  return bindings;
}

function mount({ type, source, target, readOnly, sizeBytes, mode }: NonNullable<Template["mounts"]>[number]) {
  const TmpfsOptions = type === "tmpfs" ? { SizeBytes: sizeBytes, Mode: mode } : undefined;
  return { Type: type, Source: source, Target: target, ReadOnly: readOnly, TmpfsOptions };
}

function resources({ limits = {}, reservations = {} }: Template) {
  return {
    NanoCpus: limits.cpus && Math.round(limits.cpus * 1e9),
    Memory: limits.memoryBytes,
    // This counts memory and swap together.
    MemorySwap: limits.memoryBytes,
    // Under contention, each task then gets processor time in proportion to what it reserved.
    CpuShares: reservations.cpus && Math.min(Math.max(Math.round(reservations.cpus * 1_024), 2), 262_144),
  };
}
