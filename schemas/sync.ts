// The agent's protocol; docs/protocol.md tells how it is used. Both sides ignore unknown fields.
import * as z from "zod";
import { LIMITS } from "./limits.ts";
import { Resources, Template } from "./template.ts";
import { Id, Labels, Name } from "./text.ts";

const Word = z.string().max(LIMITS.keyLength);
const Reason = z.string().max(LIMITS.reasonLength);
const HostPorts = z.array(z.int().min(1).max(65_535)).max(LIMITS.ports);

export const JoinRequest = z
  .object({
    name: Name,
    joinKey: Id.min(16).describe("Random, and saved before it is sent: repeating a join makes one node"),
  })
  .meta({ id: "JoinRequest" });
export type JoinRequest = z.infer<typeof JoinRequest>;

export const JoinAnswer = z.object({ clusterId: Id, nodeId: Id, token: z.string() }).meta({ id: "JoinAnswer" });
export type JoinAnswer = z.infer<typeof JoinAnswer>;

export const RuntimeHealth = z.object({
  name: Word,
  healthy: z.boolean(),
  version: Word.optional(),
  error: Reason.optional(),
});
export type RuntimeHealth = z.infer<typeof RuntimeHealth>;

export const Platform = z.object({ os: Word, arch: Word });

export const HostFacts = z.object({
  agentVersion: Word,
  features: z.array(Word).max(256),
  platform: Platform,
  capacity: Resources,
  address: Word.optional(),
  labels: Labels,
  runtimes: z.array(RuntimeHealth).max(8),
});
export type HostFacts = z.infer<typeof HostFacts>;

/** What a container's labels say it is. Tasks and containers are matched by this, not by an id. */
export const TaskIdentity = z.object({ service: Name, slot: Name, specHash: Id });
export type TaskIdentity = z.infer<typeof TaskIdentity>;

export const taskKey = ({ service, slot, specHash }: TaskIdentity) => `${service}/${slot}/${specHash}`;

export const ReportedTask = TaskIdentity.extend({
  state: z.enum(["prepared", "starting", "running", "unhealthy", "restarting", "stopping", "completed", "failed"]),
  reason: Reason.optional(),
  containerId: Word.optional(),
  hostPorts: HostPorts,
  restarts: z.int().min(0),
  exitCode: z.int().optional(),
  blockedPort: z.int().optional().describe("A host port that another program holds"),
});
export type ReportedTask = z.infer<typeof ReportedTask>;

export const Report = z
  .object({
    host: HostFacts,
    // Beside its tasks, a node may hold as many containers again that it is stopping.
    tasks: z.array(ReportedTask).max(LIMITS.tasksPerNode * 2),
  })
  .meta({ id: "Report" });
export type Report = z.infer<typeof Report>;

export const MAX_PREVIOUS_SESSIONS = 16;

export const SyncRequest = z
  .object({
    session: Id.describe("New at each start of the agent"),
    previousSessions: z
      .array(Id)
      .max(MAX_PREVIOUS_SESSIONS)
      .optional()
      .describe("Until `session` is accepted: the last accepted session, and those tried since"),
    bootId: Word.describe("Differs between two boots of a host, and between two hosts"),
    sequence: z.int().min(1).describe("Rises with every request of a session"),
    reportHash: Id.optional().describe("Left out until the agent has looked at its runtimes"),
    report: Report.optional().describe("Sent when it changed, or was asked for"),
    holds: z.object({ assignments: Id.optional() }).describe("The hash of each section that the agent holds"),
  })
  .meta({ id: "SyncRequest" });
export type SyncRequest = z.infer<typeof SyncRequest>;

export const Assignment = TaskIdentity.extend({
  id: Id,
  hostPorts: HostPorts.describe("One for each of the template's ports"),
  standby: z.boolean().optional().describe("Fetch the image, but don't start yet"),
});
export type Assignment = z.infer<typeof Assignment>;

export const Assignments = z
  .object({ hash: Id, tasks: z.array(Assignment), templates: z.record(Id, Template).describe("By spec hash") })
  .refine(({ tasks, templates }) => tasks.every((task) => Object.hasOwn(templates, task.specHash)), {
    message: "a task's template is missing",
  })
  .meta({ id: "Assignments" });
export type Assignments = z.infer<typeof Assignments>;

export const SyncAnswer = z
  .object({
    status: z
      .enum(["synced", "send-report", "stale"])
      .describe(
        "synced: the report is known, and the agent now holds its assignments. " +
          "send-report: sync again, with the report. stale: a later request has overtaken this one",
      ),
    heartbeatMs: z.number().positive(),
    assignments: Assignments.optional().describe("Left out when the agent already holds them"),
    token: z.string().optional().describe("Replaces the node's token, which an older key signed"),
  })
  .meta({ id: "SyncAnswer" });
export type SyncAnswer = z.infer<typeof SyncAnswer>;
