import * as z from "zod";
import { Replicas, ServiceMode, ServiceSpec } from "./spec.ts";
import { Id, Name, Timestamp } from "./text.ts";

export const ServiceState = z
  .enum(["converged", "converging", "blocked"])
  .describe(
    "converged: every task runs the current revision, or has completed. converging: work is under way. " +
      "blocked: nothing more will happen until the service or the cluster changes",
  );
export type ServiceState = z.infer<typeof ServiceState>;

export const Service = z
  .object({
    id: Id,
    name: Name,
    mode: ServiceMode,
    image: z.string().nullable().describe("Null for a host process"),
    running: z.int(),
    desired: z.int().describe("The replica count, or for a global service the number of eligible nodes"),
    upToDate: z.int().describe("How many of the running tasks have the current revision"),
    completed: z.int(),
    lost: z.int(),
    state: ServiceState,
    reason: z.string().describe("What keeps it from converging; empty when it has"),
    revision: z.int().describe("Rises with each change that replaces tasks"),
    version: z.int().describe("Rises with every change; pass it as ifVersion to refuse a stale write"),
    spec: ServiceSpec,
    createdAt: Timestamp,
    updatedAt: Timestamp,
  })
  .meta({ id: "Service" });
export type Service = z.infer<typeof Service>;

export const ScaleRequest = z.strictObject({ replicas: Replicas }).meta({ id: "ScaleRequest" });

export const ExplainRow = z.object({ node: Name, placed: z.boolean(), reason: z.string() }).meta({ id: "ExplainRow" });
export type ExplainRow = z.infer<typeof ExplainRow>;
