import { brokenConstraint } from "./filters.ts";
import type { NodeRecord, ServiceRecord, SlotRecord, TaskRecord } from "./records.ts";
import type { State } from "./state.ts";
import { reportOf } from "./status.ts";

/** Why a task should give way to another. */
export type Need =
  /** Its node no longer takes it. It goes, with or without a replacement. */
  | { kind: "evicted"; why: string }
  /** Another program holds its port. It moves if it can, and otherwise keeps trying. */
  | { kind: "obstructed"; why: string }
  /** The spec has changed. It is replaced in its turn, and runs on until then. */
  | { kind: "outdated"; why: string };

/** The service that wants this slot, if any does. */
export function ownerOf(state: State, slot: Pick<SlotRecord, "service" | "key">): ServiceRecord | undefined {
  const service = state.services.get(slot.service);
  if (service?.spec.mode === "global") return state.nodeNamed(slot.key) ? service : undefined;
  const number = Number(slot.key);
  return number >= 1 && number <= (service?.spec.replicas ?? 0) && String(number) === slot.key ? service : undefined;
}

export function brokenRule(state: State, service: ServiceRecord, node: NodeRecord): string | undefined {
  const { name, maxReplicasPerNode } = service.spec;
  const crowded = maxReplicasPerNode && (state.usageOn(node.id).replicas.get(name) ?? 0) > maxReplicasPerNode;
  return crowded ? `the node may have only ${maxReplicasPerNode} replicas` : brokenConstraint(service, node);
}

/** Host daemons, such as log collectors, serve the replicas for as long as any is there. */
const hostsReplicas = (state: State, node: NodeRecord) =>
  [...state.slotsOn(node.id)].some(({ key }) => key !== node.name);

export function needOf(state: State, service: ServiceRecord, slot: SlotRecord, task: TaskRecord): Need | undefined {
  const node = state.nodes.get(task.nodeId);
  if (!node) return undefined;
  const global = service.spec.mode === "global";
  if (node.availability === "drain") {
    return global && hostsReplicas(state, node) ? undefined : { kind: "evicted", why: "the node is drained" };
  }
  const broken = brokenRule(state, service, node);
  if (broken !== undefined) {
    // A mistyped constraint must not take a whole service down; a label that was removed must bite.
    return { kind: global || task.rulesVersion === service.rulesVersion ? "evicted" : "outdated", why: broken };
  }
  if (task.specHash !== service.specHash) return { kind: "outdated", why: `revision ${service.revision} replaces it` };
  const port = reportOf(state, slot, task)?.blockedPort;
  if (global || port === undefined || !task.hostPorts.includes(port)) return undefined;
  return { kind: "obstructed", why: `another program holds port ${port}` };
}

/** Whether the brake is keeping this empty slot for a node that may yet return. */
export function isHeld(state: State, { hold }: SlotRecord, now: number): boolean {
  const status = hold && hold.replaceAt > now ? state.nodes.get(hold.nodeId)?.status : undefined;
  return status === "down" || status === "initializing";
}
