import type { Healthcheck } from "../../schemas/protocol/template.ts";
import type { ImageCheck, Launch, Probe } from "../runtimes/runtime.ts";

export interface Check {
  probe: Probe;
  intervalMs: number;
  timeoutMs: number;
  retries: number;
  startPeriodMs: number;
}

/** Where the program itself listens, which on the host's network is the host port. */
function portNumber({ template, hostPorts }: Launch, port: number | string): number {
  if (typeof port === "number") return port;
  const index = template.ports?.findIndex(({ name }) => name === port) ?? -1;
  return (template.network === "host" ? undefined : template.ports?.[index]?.target) ?? hostPorts[index] ?? 0;
}

function probeOf(launch: Launch, { http, tcp, command }: Healthcheck): Probe | undefined {
  if (tcp) return { kind: "tcp", port: portNumber(launch, tcp.port) };
  if (!http) return command && { kind: "command", command };
  const { port, path = "/", scheme, headers = {} } = http;
  return { kind: "http", port: portNumber(launch, port), path, secure: scheme === "https", headers };
}

/** The spec's check, with the image's own filling its gaps. Undefined if the task has none. */
export function checkOf(launch: Launch, image: ImageCheck = {}): Check | undefined {
  const spec = launch.template.healthcheck ?? {};
  const probe = spec.disable ? undefined : (probeOf(launch, spec) ?? probeOf(launch, image));
  return (
    probe && {
      probe,
      intervalMs: spec.intervalMs ?? image.intervalMs ?? 10_000,
      timeoutMs: spec.timeoutMs ?? image.timeoutMs ?? 5_000,
      retries: spec.retries ?? image.retries ?? 3,
      startPeriodMs: spec.startPeriodMs ?? image.startPeriodMs ?? 0,
    }
  );
}
