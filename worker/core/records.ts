// What a cluster stores. Records are immutable, and times are milliseconds on the control plane's clock.
// A released field keeps its name and meaning; anything else takes a migration.
import type { ClusterSettings } from "../../schemas/cluster.ts";
import type { EventType } from "../../schemas/event.ts";
import type { Availability, NodeStatus } from "../../schemas/node.ts";
import type { ServiceSpec } from "../../schemas/spec.ts";
import type { HostFacts, ReportedTask } from "../../schemas/sync.ts";
import type { Template } from "../../schemas/template.ts";
import type { GrantedRole } from "../../schemas/token.ts";

export type ClusterRecord = Readonly<{
  id: string;
  name: string;
  createdAt: number;
  settings: ClusterSettings;
  /** How many ids have been drawn. */
  serial: number;
}>;

export type NodeRecord = Readonly<{
  id: string;
  name: string;
  joinedAt: number;
  status: NodeStatus;
  /** When it got that status. */
  since: number;
  availability: Availability;
  /** The operator's labels, which win over the agent's. Null hides one. */
  labelOverrides: Readonly<Record<string, string | null>>;
  host?: HostFacts;
  session?: Readonly<{ id: string; bootId: string; sequence: number }>;
  /** As of the last time that this record was written for another reason. */
  lastSeen: number;
  /** Once it is down or has left: no sync of its was received later than this. */
  silentSince?: number;
  /** When it recently stopped being ready, oldest first. */
  lapses: readonly number[];
  /** It has been flapping, and gets no new replicas until then. */
  steadyAt?: number;
  /** It went down under the brake, and its replicas aren't replaced until then. */
  brakedUntil?: number;
}>;

/** A node's tasks as it last reported them. A node that is down has none. */
export type ReportRecord = Readonly<{
  nodeId: string;
  hash: string;
  session: string;
  sequence: number;
  /** By `taskKey`. */
  tasks: Readonly<Record<string, ReportedTask>>;
}>;

export type ServiceRecord = Readonly<{
  id: string;
  spec: ServiceSpec;
  specHash: string;
  revision: number;
  version: number;
  /** How often it was restarted on request. Part of the spec hash. */
  restarts: number;
  /** The version at which the constraints or the limit per node last changed. */
  rulesVersion: number;
  createdAt: number;
  updatedAt: number;
}>;

/** Kept for as long as a service or a task refers to it. */
export type TemplateRecord = Readonly<{ specHash: string; serviceId: string; revision: number; template: Template }>;

export type TaskRecord = Readonly<{
  id: string;
  nodeId: string;
  specHash: string;
  revision: number;
  /** The placement rules that its node last satisfied. */
  rulesVersion: number;
  hostPorts: readonly number[];
  createdAt: number;
  /** Its node may fetch the image, but has never been allowed to start it. */
  standby?: true;
}>;

export type RetiredTask = TaskRecord &
  Readonly<{
    retiredAt: number;
    why: string;
    /** It was retired only because it was lost, so it may be adopted again. */
    adoptable?: true;
    /** Since when its node can't vouch for it. */
    lostAt?: number;
    /** When its lease has surely ended. */
    fencedUntil?: number;
  }>;

export type SlotRecord = Readonly<{
  service: string;
  /** The replica's number, or the node's name. */
  key: string;
  /** Names the slot's pending row, and then the task that fills it. */
  nextTaskId: string;
  /** The copy that the slot is converging on. */
  task?: TaskRecord;
  /** Still serving, until `task` is ready to take over. */
  previous?: TaskRecord;
  /** No longer assigned, and not yet known to have stopped. */
  retired: readonly RetiredTask[];
  /** Set from a replacement's start until it has proved itself. */
  handover?: Readonly<{ order: "stop-first" | "start-first"; runningSince?: number; restarts?: number }>;
  /** The brake keeps the slot for this node's return. */
  hold?: Readonly<{ nodeId: string; replaceAt: number }>;
  /** A fenced task that is no longer on record may run until then. */
  fencedUntil?: number;
  /** Nodes where another program held its port, with the time to try each again. */
  avoid?: Readonly<Record<string, number>>;
}>;

/** A volume's home. The name stays for messages after the node's record has gone. */
export type VolumeRecord = Readonly<{ name: string; nodeId: string; nodeName: string; createdAt: number }>;

export type TokenRecord = Readonly<{
  id: string;
  role: GrantedRole;
  name?: string;
  createdAt: number;
  expiresAt?: number;
}>;

export type WebhookRecord = Readonly<{
  name: string;
  origin: string;
  /** Its URL and signing secret, encrypted. */
  sealedTarget: string;
  createdAt: number;
  outbox: readonly Readonly<{ id: string; body: string; attempts: number; dueAt: number }>[];
  lastDeliveredAt?: number;
  lastError?: string;
}>;

/** What webhooks were last told. */
export type AlertsRecord = Readonly<{
  nodesDown: readonly string[];
  brake: boolean;
  short: readonly Readonly<{ name: string; since: number; announced: boolean }>[];
}>;

/** A service's counters, kept apart from it because counting changes no decision. */
export type TallyRecord = Readonly<{ restarts: number }>;

export interface Records {
  clusters: ClusterRecord;
  nodes: NodeRecord;
  reports: ReportRecord;
  templates: TemplateRecord;
  services: ServiceRecord;
  slots: SlotRecord;
  volumes: VolumeRecord;
  tokens: TokenRecord;
  webhooks: WebhookRecord;
  alerts: AlertsRecord;
  tallies: TallyRecord;
}
export type TableName = keyof Records;

/** Tables that no index and no decision of `reconcile` depends on. */
export const PLAIN_TABLES = ["tokens", "webhooks", "alerts", "tallies"] as const;
export const TABLES = [
  "clusters",
  "nodes",
  "reports",
  "templates",
  "services",
  "slots",
  "volumes",
  ...PLAIN_TABLES,
] as const;

/** Proof that a node was removed: the only thing that makes its agent stop everything. */
export type Tombstone = Readonly<{ nodeId: string; message: string }>;

export type EventRecord = Readonly<{
  type: EventType;
  message: string;
  node?: string | undefined;
  service?: string | undefined;
  task?: string | undefined;
}>;

export const slotId = ({ service, key }: Pick<SlotRecord, "service" | "key">) => `${service}/${key}`;

/** The tasks that nodes are told about. */
export function assignedTasks({ task, previous }: SlotRecord): TaskRecord[] {
  if (!task) return [];
  return previous ? [task, previous] : [task];
}

export const allTasks = (slot: SlotRecord): TaskRecord[] => [...assignedTasks(slot), ...slot.retired];

export const isRetired = (task: TaskRecord): task is RetiredTask => "retiredAt" in task;
