import * as z from "zod";
import { parseJson } from "../json.ts";

/** The engine answered, and said no. The message is its own. */
export class EngineError extends Error {
  constructor(
    readonly status: number,
    body: string,
  ) {
    const said = parseJson(z.object({ message: z.string() }), body)?.message;
    super(said || `the Docker engine answered HTTP ${status}: ${body.trim().slice(0, 200)}`);
  }
}

/** For `catch`: turns a refusal with one of these statuses into `undefined`. */
export const allow =
  (...statuses: number[]) =>
  (error: unknown): undefined => {
    if (!(error instanceof EngineError && statuses.includes(error.status))) throw error;
  };

const CAUSES: Record<string, string> = {
  ENOENT: "no such file",
  EACCES: "permission denied; run the agent as root, or add its user to the docker group",
  ECONNREFUSED: "connection refused",
  ECONNRESET: "it closed the connection",
  EPIPE: "it closed the connection",
  ENOTFOUND: "no such host",
  ABORT_ERR: "it didn't answer in time",
};

export function unreachable(dockerHost: string, cause: unknown): Error {
  const { code = "", message } = cause as NodeJS.ErrnoException;
  const why = code.startsWith("HPE_") ? "it doesn't speak HTTP" : (CAUSES[code] ?? message);
  return new Error(`can't reach the Docker engine at ${dockerHost}: ${why}`, { cause });
}

/** The host port that a failed start complains of, if that is why it failed. */
export function blockedPort(message: string, hostPorts: number[]): number | undefined {
  if (!/address already in use|port is already allocated/i.test(message)) return undefined;
  // Engines word this in many ways, but the host's port always comes before the container's.
  const named = [...message.matchAll(/:(\d+)\b(?!\.\d)/g)].map(([, port]) => Number(port));
  return named.find((port) => hostPorts.includes(port));
}
