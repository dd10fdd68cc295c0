import { once } from "node:events";
import http from "node:http";
import { connect } from "node:net";
import { formatDuration } from "../../schemas/primitives/milliseconds.ts";
import type { Probe, ProbeResult } from "./runtime.ts";

export const LOOPBACK = "127.0.0.1";

/** Of a command's output, only the end is held. */
export const MAX_PROBE_OUTPUT = 4_096;

export const timedOut = (timeoutMs: number): ProbeResult => ({
  passed: false,
  output: `no answer within ${formatDuration(timeoutMs)}`,
});

export const commandResult = (exitCode: number | string, output: string): ProbeResult => ({
  passed: exitCode === 0,
  output: output.trim() || `exit code ${exitCode}`,
});

type NetworkProbe = Exclude<Probe, { kind: "command" }>;

export async function probeNetwork(host: string, probe: NetworkProbe, timeoutMs: number): Promise<ProbeResult> {
  const signal = AbortSignal.timeout(Math.ceil(timeoutMs));
  try {
    if (probe.kind === "http") return await get(host, probe, signal);
    const socket = connect({ host, port: probe.port, signal });
    await once(socket, "connect");
    socket.destroy();
    return { passed: true, output: "" };
  } catch (error) {
    if (signal.aborted) return timedOut(timeoutMs);
    const { code, message } = error as NodeJS.ErrnoException;
    return { passed: false, output: code === "ECONNREFUSED" ? `nothing listens on port ${probe.port}` : message };
  }
}

async function get(host: string, probe: Extract<Probe, { kind: "http" }>, signal: AbortSignal): Promise<ProbeResult> {
  const { port, path, headers, secure } = probe;
  const client = secure ? await import("node:https") : http;
  // No certificate names a container's address, and nothing secret is learnt from the answer.
  const options = { host, port, path, headers, signal, agent: false, rejectUnauthorized: false };
  const status = await new Promise<number>((resolve, reject) => {
    const request = client.get(options, ({ statusCode = 0 }) => resolve(statusCode));
    request.on("response", (response) => response.on("error", reject).resume()).on("error", reject);
  });
  return { passed: status >= 200 && status < 400, output: `GET ${path} answered HTTP ${status}` };
}
