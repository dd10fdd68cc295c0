import { isGlobal, isJob, placeOf } from "../../../schemas/spec/modes.ts";
import { brokenConstraint } from "../scheduler/filters.ts";
import { runOf } from "../services/jobs.ts";
import type { NodeRecord, ServiceRecord, SlotRecord, TaskRecord } from "../state/records.ts";
import type { State } from "../state/state.ts";
import { reportOf } from "../tasks/status.ts";

/** Why a task should give way to another. */
export type ReplacementReason =
  /** Its node no longer takes it. It goes, with or without a replacement. */
  | { kind: "evicted"; why: string }
  /** Its node is being drained. It goes once it has a replacement, or at the drain's deadline. */
  | { kind: "draining"; why: string }
  /** Another program holds its port. It moves if it can, and otherwise keeps trying. */
  | { kind: "obstructed"; why: string }
  /** The spec has changed. It is replaced in its turn, and runs on until then. */
  | { kind: "outdated"; why: string }
  /** A rebalance chose it. It moves in its turn, if an emptier node takes it. */
  | { kind: "surplus"; why: string };

export const takesTurns = ({ kind }: ReplacementReason) => kind === "outdated" || kind === "surplus";

export const DRAINED = "the node is drained";

/** The service that wants this slot, if any does. */
export function ownerOf(state: State, slot: Pick<SlotRecord, "service" | "key" | "run">): ServiceRecord | undefined {
  const service = state.services.get(slot.service);
  if (!service) return undefined;
  const run = runOf(service, slot);
  if (!run && (slot.run !== undefined || isJob(service.spec))) return undefined;
  const place = placeOf(slot.key, slot.run);
  if (isGlobal(service.spec)) return state.nodeNamed(place) ? service : undefined;
  const number = Number(place);
  return number >= 1 && number <= ((run ?? service.spec).replicas ?? 0) && String(number) === place
    ? service
    : undefined;
}

/** Whether the slot is empty and waiting for a node. A global service has no such slots. */
export const isVacant = (service: ServiceRecord, slot: SlotRecord) =>
  !slot.task && !slot.completion && !isGlobal(service.spec);

export function brokenRule(state: State, service: ServiceRecord, node: NodeRecord): string | undefined {
  const { name, maxReplicasPerNode } = service.spec;
  const crowded = maxReplicasPerNode && (state.usageOn(node.id).replicas.get(name) ?? 0) > maxReplicasPerNode;
  return crowded ? `the node may have only ${maxReplicasPerNode} replicas` : brokenConstraint(service, node);
}

/** Host daemons, such as log collectors, serve the replicas for as long as any is there. */
const hostsReplicas = (state: State, node: NodeRecord) =>
  [...state.slotsOn(node.id)].some(({ key, run, completion }) => !completion && placeOf(key, run) !== node.name);

export function replacementReasonOf(
  state: State,
  service: ServiceRecord,
  slot: SlotRecord,
  task: TaskRecord,
): ReplacementReason | undefined {
  const node = state.nodes.get(task.nodeId);
  if (!node || slot.completion) return undefined;
  const global = isGlobal(service.spec);
  // A job that has started is left to finish, since moving it would do its work twice.
  if (slot.run === undefined || task.standby) {
    if (node.availability === "drain") {
      return global && hostsReplicas(state, node) ? undefined : { kind: global ? "evicted" : "draining", why: DRAINED };
    }
    const broken = brokenRule(state, service, node);
    // A mistyped constraint must not take a whole service down; a label that was removed must bite.
    const isNodesFault = task.rulesVersion === service.rulesVersion;
    if (broken !== undefined) return { kind: isNodesFault ? "evicted" : "outdated", why: broken };
  }
  if (slot.run === undefined && task.specHash !== service.specHash) {
    return { kind: "outdated", why: `revision ${service.revision} replaces it` };
  }
  if (task.surplus) return { kind: "surplus", why: "the service is being rebalanced" };
  const port = reportOf(state, slot, task)?.blockedPort;
  if (global || port === undefined || !task.hostPorts.includes(port)) return undefined;
  return { kind: "obstructed", why: `another program holds port ${port}` };
}

/** Whether the brake is keeping this empty slot for a node that may yet return. */
export function isHeld(state: State, { hold }: SlotRecord, now: number): boolean {
  const status = hold && hold.replaceAt > now ? state.nodes.get(hold.nodeId)?.status : undefined;
  return status === "down" || status === "initializing";
}
