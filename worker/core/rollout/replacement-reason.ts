import type { Template } from "../../../schemas/protocol/template.ts";
import { isGlobal, placeOf } from "../../../schemas/spec/modes.ts";
import { brokenConstraint } from "../nodes/constraints.ts";
import { isMigration } from "../services/completion.ts";
import { isHeldBack } from "../services/holds.ts";
import type { NodeRecord } from "../state/node-records.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import type { SlotRecord, TaskRecord } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { ownerOf, runOf } from "../tasks/slot-owner.ts";
import { reportOf } from "../tasks/status.ts";
import { describeHome, homesOf } from "../volumes/homes.ts";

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

/** What this many nodes can't start is the spec's fault after all, and must not be tried on thousands. */
const MAX_FAULTY_NODES = 5;

export const DRAINED = "the node is drained";

/** It runs something other than what its service, or its job's run, now asks for. */
export const isOutdated = (service: ServiceRecord, slot: SlotRecord, task: TaskRecord) =>
  task.specHash !== (runOf(service, slot) ?? service).specHash;

/** A job that has started is left to finish, since moving it would do its work twice. */
export const isMovable = (slot: SlotRecord, task: TaskRecord) => slot.run === undefined || task.standby === true;

/** So is a migration that is no job. */
export const isMigrating = (state: State, service: ServiceRecord, slot: SlotRecord, task: TaskRecord) =>
  isMigration(state, service) && task.specHash === service.specHash && reportOf(state, slot, task)?.state === "running";

export function brokenRule(state: State, service: ServiceRecord, node: NodeRecord): string | undefined {
  const { name, maxReplicasPerNode } = service.spec;
  const crowded = maxReplicasPerNode && (state.usageOn(node.id).replicas.get(name) ?? 0) > maxReplicasPerNode;
  return crowded ? `the node may have only ${maxReplicasPerNode} replicas` : brokenConstraint(service, node);
}

/**
 * A drain first moves what can move, since that may need the rest to become healthy. Then it stops what has its home
 * there, each service before those that it depends on. Host daemons, such as log collectors, serve until the end.
 */
function awaitsOthers(state: State, service: ServiceRecord, slot: SlotRecord, task: TaskRecord): boolean {
  const global = isGlobal(service.spec);
  const isTied = (owner: ServiceRecord, one: SlotRecord, mounts: Template["mounts"]) =>
    homesOf(state, owner, { mounts }, one).length > 0;
  if (!global && (task.standby || !isTied(service, slot, state.templateOf(task).mounts))) return false;
  const nodeName = state.nodes.get(task.nodeId)?.name;
  return [...state.slotsOn(task.nodeId)].some((other) => {
    if (other.completion || placeOf(other.key, other.run) === nodeName) return false;
    if (global) return true;
    const owner = other.service === slot.service ? undefined : ownerOf(state, other);
    if (!owner) return false;
    if (other.run !== undefined || !isTied(owner, other, owner.spec.mounts)) return true;
    return owner.spec.dependsOn?.some((dependency) => dependency.service === slot.service);
  });
}

/** A bind's home can come about while its task runs elsewhere: after scaling down to one, or through another service. */
function whyAwayFromHome(
  state: State,
  service: ServiceRecord,
  slot: SlotRecord,
  task: TaskRecord,
): ReplacementReason | undefined {
  const homes = homesOf(state, service, state.templateOf(task), slot);
  const home = homes.find(({ bind, nodeId }) => bind && nodeId !== task.nodeId);
  if (!home) return undefined;
  const why = `${describeHome(home)} has its home on ${home.nodeName}`;
  return { kind: home.bind?.service === slot.service ? "evicted" : "outdated", why };
}

/** Why the slot's task is to be replaced, unless that waits for a revision which is held back from the slot. */
export function dueReplacementOf(
  state: State,
  service: ServiceRecord,
  slot: SlotRecord,
): ReplacementReason | undefined {
  const reason = slot.task && replacementReasonOf(state, service, slot, slot.task);
  return reason && takesTurns(reason) && isHeldBack(state, service, slot) ? undefined : reason;
}

export function replacementReasonOf(
  state: State,
  service: ServiceRecord,
  slot: SlotRecord,
  task: TaskRecord,
): ReplacementReason | undefined {
  const node = state.nodes.get(task.nodeId);
  if (!node || slot.completion) return undefined;
  const global = isGlobal(service.spec);
  if (isMovable(slot, task) && !isMigrating(state, service, slot, task)) {
    if (node.availability === "drain") {
      if (awaitsOthers(state, service, slot, task)) return undefined;
      return { kind: global ? "evicted" : "draining", why: DRAINED };
    }
    const broken = brokenRule(state, service, node);
    // A mistyped constraint must not take a whole service down; a label that was removed must bite.
    const isNodesFault = task.rulesVersion === service.rulesVersion;
    if (broken !== undefined) return { kind: isNodesFault ? "evicted" : "outdated", why: broken };
    const away = whyAwayFromHome(state, service, slot, task);
    if (away) return away;
  }
  if (slot.run === undefined && isOutdated(service, slot, task)) {
    return { kind: "outdated", why: `revision ${service.revision} replaces it` };
  }
  if (task.surplus) return { kind: "surplus", why: "the service is being rebalanced" };
  if (global) return undefined;
  const { blockedPort = 0, nodeFault, reason } = reportOf(state, slot, task) ?? {};
  const mayMove = Object.keys(slot.avoid ?? {}).length < MAX_FAULTY_NODES;
  if (nodeFault && mayMove) return { kind: "obstructed", why: `its node couldn't start it: ${reason}` };
  if (!task.hostPorts.includes(blockedPort)) return undefined;
  return { kind: "obstructed", why: `another program holds port ${blockedPort}` };
}
