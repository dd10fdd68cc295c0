import { isGlobal, placeOf } from "../../../schemas/spec/modes.ts";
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
  /** Its node can't start it: another program holds its port, say. It moves if it can, and otherwise keeps trying. */
  | { kind: "obstructed"; why: string }
  /** The spec has changed. It is replaced in its turn, and runs on until then. */
  | { kind: "outdated"; why: string }
  /** A rebalance chose it. It moves in its turn, if an emptier node takes it. */
  | { kind: "surplus"; why: string };

export const takesTurns = ({ kind }: ReplacementReason) => kind === "outdated" || kind === "surplus";

export const DRAINED = "the node is drained";

/** It runs something other than what its service, or its job's run, now asks for. */
export const isOutdated = (service: ServiceRecord, slot: SlotRecord, task: TaskRecord) =>
  task.specHash !== (runOf(service, slot) ?? service).specHash;

/** A job that has started is left to finish, since moving it would do its work twice. */
export const isMovable = (slot: SlotRecord, task: TaskRecord) => slot.run === undefined || task.standby === true;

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
  if (isMovable(slot, task)) {
    if (node.availability === "drain") {
      return global && hostsReplicas(state, node) ? undefined : { kind: global ? "evicted" : "draining", why: DRAINED };
    }
    const broken = brokenRule(state, service, node);
    // A mistyped constraint must not take a whole service down; a label that was removed must bite.
    const isNodesFault = task.rulesVersion === service.rulesVersion;
    if (broken !== undefined) return { kind: isNodesFault ? "evicted" : "outdated", why: broken };
  }
  if (slot.run === undefined && isOutdated(service, slot, task)) {
    return { kind: "outdated", why: `revision ${service.revision} replaces it` };
  }
  if (task.surplus) return { kind: "surplus", why: "the service is being rebalanced" };
  if (global) return undefined;
  const { blockedPort = 0, nodeFault, reason } = reportOf(state, slot, task) ?? {};
  if (nodeFault) return { kind: "obstructed", why: `its node couldn't start it: ${reason}` };
  if (!task.hostPorts.includes(blockedPort)) return undefined;
  return { kind: "obstructed", why: `another program holds port ${blockedPort}` };
}
