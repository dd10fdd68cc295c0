import { type Demand, demandOf, objection } from "./filters.ts";
import { settleVolumes } from "./homes.ts";
import { isHeld, type Need, needOf, ownerOf } from "./needs.ts";
import { Placer } from "./placement.ts";
import { pickHostPorts } from "./ports.ts";
import { type NodeRecord, type ServiceRecord, type SlotRecord, slotId, type TaskRecord } from "./records.ts";
import { hasBudget } from "./rollout.ts";
import { SlotEditor, startBlocker } from "./slot-editor.ts";
import type { State } from "./state.ts";
import { taskStatus } from "./status.ts";

const AVOID_NODE_MS = 5 * 60_000;

/** Gives the slot a task on the node. It stands by until nothing of the slot's is in its way. */
function assign(editor: SlotEditor, demand: Demand, node: NodeRecord): void {
  const { state, service, specHash, template } = demand;
  const id = editor.takeTaskId();
  const task: TaskRecord = {
    id,
    nodeId: node.id,
    specHash,
    revision: service.revision,
    rulesVersion: service.rulesVersion,
    hostPorts: pickHostPorts(state.usageOn(node.id), template, id),
    createdAt: editor.now,
  };
  editor.set({ task, previous: editor.slot.task });
  if (startBlocker(editor.slot, editor.now) !== undefined) editor.amend(task, { standby: true });
  editor.log("task.assigned", task, `was assigned, at revision ${service.revision}`);
  editor.save();
  settleVolumes(state, demand.volumes, node, editor.now);
}

export function createReplicaSlots(state: State, service: ServiceRecord, now: number): void {
  const { name, replicas = 0 } = service.spec;
  for (let number = 1; number <= replicas; number++) SlotEditor.open(state, name, String(number), now).save();
}

/** Gives a global service a task on each of these nodes that is eligible and has none. */
export function coverNodes(state: State, service: ServiceRecord, nodeIds: Iterable<string>, now: number): void {
  const demand = demandOf(state, service);
  const { name } = service.spec;
  for (const id of nodeIds) {
    const node = state.nodes.get(id);
    const slot = node && state.slots.get(slotId({ service: name, key: node.name }));
    if (!node || slot?.task || objection(demand, node, slot) !== undefined) continue;
    assign(SlotEditor.open(state, name, node.name, now), demand, node);
  }
}

/** Fills a service's empty slots, and replaces the tasks that should give way. */
export function scheduleService(state: State, service: ServiceRecord, now: number): void {
  const waiting = [...state.agenda.waiting.get(service.spec.name)]
    .flatMap((id) => state.slots.get(id) ?? [])
    .filter((slot) => ownerOf(state, slot))
    .sort((a, b) => a.key.length - b.key.length || (a.key < b.key ? -1 : 1));
  const placer = new Placer(demandOf(state, service));
  const serving = (slot: SlotRecord) => !!slot.task && taskStatus(state, slot, slot.task, now).state === "running";

  // What doesn't serve can't be made worse, so it goes first and doesn't wait for its turn.
  for (const slot of waiting) if (!serving(slot)) schedule(placer, slot, now, true);
  for (const slot of waiting) {
    if (state.slots.get(slotId(slot)) === slot && serving(slot)) schedule(placer, slot, now, hasBudget(state, service));
  }
}

function schedule(placer: Placer, slot: SlotRecord, now: number, hasTurn: boolean): void {
  const { state, service } = placer.demand;
  const editor = new SlotEditor(state, slot, now);
  if (!slot.task) {
    const node = isHeld(state, slot, now) ? undefined : placer.choose(slot);
    if (node) assign(editor, placer.demand, node);
    return;
  }
  const need = needOf(state, service, slot, slot.task);
  if (need && (hasTurn || need.kind !== "outdated")) replace(editor, placer, slot.task, need);
}

/** Where a slot's replacement would go. */
function destination(placer: Placer, slot: SlotRecord, task: TaskRecord, need: Need): NodeRecord | undefined {
  const { state, service, specHash } = placer.demand;
  if (service.spec.mode === "global") {
    const node = state.nodes.get(task.nodeId);
    return node && objection(placer.demand, node, slot) === undefined ? node : undefined;
  }
  return placer.choose(slot, ({ id }) => {
    if (need.kind === "obstructed" && slot.avoid?.[id] !== undefined) return false;
    // The agent would take a task just like one that it has for the same task.
    return ![task, slot.previous].some((other) => other?.nodeId === id && other.specHash === specHash);
  });
}

function replace(editor: SlotEditor, placer: Placer, task: TaskRecord, need: Need): void {
  const { state, slot, now } = editor;
  const node = destination(placer, slot, task, need);
  if (!node && need.kind !== "evicted") return;

  if (need.kind === "obstructed") editor.set({ avoid: { ...slot.avoid, [task.nodeId]: now + AVOID_NODE_MS } });
  if (!node || task.standby || need.kind === "obstructed") editor.retire(task, need.why);
  if (!node) {
    editor.save();
    return;
  }
  const old = editor.slot.task;
  const fenced = [old, placer.demand].some((copy) => copy && state.templateOf(copy).fenceAfterMs !== undefined);
  const overlaps = need.kind !== "outdated" && !fenced && old?.nodeId !== node.id;
  editor.set({ handover: { order: overlaps ? "start-first" : "stop-first" } });
  assign(editor, placer.demand, node);
}
