import * as z from "zod";
import { duration } from "./duration.ts";
import { NodeStatus } from "./node.ts";
import { Id, Name, Timestamp } from "./text.ts";

export const DEFAULT_CLUSTER = "default";

export const ClusterSettings = z
  .strictObject({
    downAfter: duration("1s", "1h").describe("Silence after which a node is down"),
    pruneAfter: duration("1s", "30d").describe("How long lost tasks stay in view"),
    forgetAfter: duration("1s", "365d").nullable().describe("How long down and departed nodes stay; null is for ever"),
    alertAfter: duration("1s", "24h").describe(
      "How long a service may be short of its count before webhooks hear of it",
    ),
  })
  .meta({ id: "ClusterSettings" });
export type ClusterSettings = z.infer<typeof ClusterSettings>;

export const DEFAULT_SETTINGS: ClusterSettings = {
  downAfter: "10s",
  pruneAfter: "60s",
  forgetAfter: null,
  alertAfter: "60s",
};

export const ClusterUpdate = ClusterSettings.partial().meta({ id: "ClusterUpdate" });
export type ClusterUpdate = z.infer<typeof ClusterUpdate>;

export const ClusterCreate = ClusterUpdate.extend({ name: Name }).meta({ id: "ClusterCreate" });
export type ClusterCreate = z.infer<typeof ClusterCreate>;

export const Cluster = z
  .object({
    id: Id,
    name: Name,
    createdAt: Timestamp,
    settings: ClusterSettings,
    nodes: z.record(NodeStatus, z.int()).describe("How many nodes have each status"),
    services: z.int(),
    brake: z
      .object({ until: Timestamp, reason: z.string() })
      .nullable()
      .describe("Set while replacement is held, because most nodes fell silent together"),
  })
  .meta({ id: "Cluster" });
export type Cluster = z.infer<typeof Cluster>;

export const Changes = z
  .object({ cursor: z.string().describe("Opaque. Differs once any view may have changed") })
  .meta({ id: "Changes" });
export type Changes = z.infer<typeof Changes>;

export const ChangesQuery = z.strictObject({
  cursor: z.string().max(64).optional().describe("From the last answer. Left out, the answer comes at once"),
  wait: duration("0s", "60s").default("25s"),
});
