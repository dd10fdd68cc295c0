import type { Template } from "../../../schemas/protocol/template.ts";
import { isGlobal } from "../../../schemas/spec/modes.ts";
import { beginHandover } from "../rollout/handover.ts";
import type { Need } from "../rollout/replacement-reason.ts";
import { policyOf } from "../rollout/update-policy.ts";
import { brokenConstraint, objection } from "../scheduler/filters.ts";
import type { Placer } from "../scheduler/placement.ts";
import type { Handover, NodeRecord, TaskRecord } from "../state/records.ts";
import type { SlotEditor } from "../tasks/slot-editor.ts";
import { taskStatus } from "../tasks/status.ts";
import { volumesOf } from "../volumes/homes.ts";
import { assign } from "./assign.ts";

const AVOID_NODE_MS = 5 * 60_000;

const hasExclusiveClaims = ({ ports = [], mounts = [] }: Template) =>
  ports.some(({ published }) => published !== undefined) ||
  mounts.some(({ type, source }) => type === "volume" && source);

/** Whether the new task may run beside the old one for a while. */
function mayOverlap({ demand }: Placer, old: TaskRecord, need: Need): boolean {
  const templates = [demand.state.templateOf(old), demand.template];
  if (templates.some(({ fenceAfterMs }) => fenceAfterMs !== undefined)) return false;
  if (need.kind !== "outdated") return true;
  return policyOf(demand.state, demand.service).order === "start-first" && !templates.some(hasExclusiveClaims);
}

function destination({ state, slot }: SlotEditor, placer: Placer, task: TaskRecord, need: Need, beside: boolean) {
  const { demand } = placer;
  const replicasOn = (nodeId: string) => state.usageOn(nodeId).replicas.get(slot.service) ?? 0;
  const accepts = (node: NodeRecord) =>
    !(need.kind === "obstructed" && slot.avoid?.[node.id] !== undefined) &&
    !(need.kind === "surplus" && replicasOn(node.id) + 1 >= replicasOn(task.nodeId)) &&
    // The agent would take a task just like one that it has for the same task.
    ![task, slot.previous].some((other) => other?.nodeId === node.id && other.specHash === demand.specHash) &&
    !(beside && objection({ ...demand, beside }, node, slot) !== undefined);
  if (!isGlobal(demand.service.spec)) return placer.choose(slot, accepts);
  const node = state.nodes.get(task.nodeId);
  return node && objection(demand, node, slot) === undefined && accepts(node) ? node : undefined;
}

/** A global service's constraints have changed, and leave this node out. If they leave all out, they are a mistake. */
function isNowElsewhere({ demand: { state, service } }: Placer, task: TaskRecord): boolean {
  const fits = (node: NodeRecord | undefined) => node?.status === "ready" && !brokenConstraint(service, node);
  return isGlobal(service.spec) && !fits(state.nodes.get(task.nodeId)) && [...state.nodes.values()].some(fits);
}

/** Begins to replace a slot's task, if there is anywhere for the new one to go. */
export function replace(editor: SlotEditor, placer: Placer, task: TaskRecord, need: Need): void {
  const { slot, now } = editor;
  const { service, template } = placer.demand;
  // A task that doesn't work is no reason to hold up a drain.
  const isIdle = need.kind === "draining" && taskStatus(editor.state, slot, task, now).state !== "running";
  const goesNow = task.standby || need.kind === "obstructed" || isIdle;
  const serving = goesNow ? slot.previous : task;
  // Where there is no room for both, stopping first is better than waiting for ever.
  const beside =
    serving && mayOverlap(placer, serving, need) ? destination(editor, placer, task, need, true) : undefined;
  const node = beside ?? destination(editor, placer, task, need, false);

  if (node) {
    if (need.kind === "obstructed") editor.set({ avoid: { ...slot.avoid, [task.nodeId]: now + AVOID_NODE_MS } });
    if (goesNow) editor.retire(task, need.why);
    const order: Handover["order"] = beside ? "start-first" : "stop-first";
    if (!template.job) editor.set({ handover: beginHandover(editor, placer.demand, order) });
    assign(editor, placer.demand, node);
    return;
  }
  const isTied = volumesOf(service, template, slot).length > 0;
  if (need.kind === "evicted" || isNowElsewhere(placer, task) || (need.kind === "draining" && (isTied || isIdle)))
    editor.retire(task, need.why);
  if (need.kind === "surplus") editor.amend(task, { surplus: undefined });
  editor.save();
}
