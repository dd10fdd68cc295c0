import * as z from "zod";
import type { Engine } from "../engine-api/engine.ts";
import { allow } from "../engine-api/errors.ts";

export const EngineLabels = z.record(z.string(), z.string()).nullish();

export const HasId = z.object({ Id: z.string() });

const Endpoint = z.object({ IPAddress: z.string().optional() }).nullable();

const Inspection = z.object({
  Id: z.string(),
  Name: z.string().optional(),
  State: z.object({
    Status: z.string(),
    ExitCode: z.int(),
    Pid: z.int().optional(),
    OOMKilled: z.boolean().optional(),
    StartedAt: z.string().optional(),
  }),
  Config: z.object({ Labels: EngineLabels, Tty: z.boolean().optional() }),
  NetworkSettings: z.object({ Networks: z.record(z.string(), Endpoint).nullish() }).nullish(),
});
export type Inspection = z.infer<typeof Inspection>;

export const containerPath = (idOrName: string) => `/containers/${encodeURIComponent(idOrName)}`;

/** `undefined` when there is no such container. */
export function inspect(engine: Engine, idOrName: string, signal?: AbortSignal): Promise<Inspection | undefined> {
  return engine.read(Inspection, `${containerPath(idOrName)}/json`, { signal }).catch(allow(404));
}

/** Reduces Docker's and Podman's words for a container's status to ours. */
export function stateOf(status: string) {
  if (["created", "configured", "initialized"].includes(status)) return "created";
  if (["exited", "stopped", "dead"].includes(status)) return "exited";
  if (status === "paused" || status === "removing") return status;
  // What is unknown may be running, and taking it for stopped could make a second copy.
  return "running";
}
