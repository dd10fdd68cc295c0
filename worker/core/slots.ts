import { formatDuration } from "../../schemas/duration.ts";
import { soonest } from "./deadlines.ts";
import { brokenRule, needOf, ownerOf } from "./needs.ts";
import { hasRoomForDynamicPorts, pickHostPorts } from "./ports.ts";
import { assignedTasks, type RetiredTask, type ServiceRecord, slotId, type TaskRecord } from "./records.ts";
import { advanceHandover, handoverDeadline } from "./rollout.ts";
import { SlotEditor, startBlocker } from "./slot-editor.ts";
import type { State } from "./state.ts";
import { reportOf, whyLost } from "./status.ts";

/** Everything that can be decided about a slot without choosing a node. */
export function reviewSlot(state: State, id: string, now: number): void {
  const stored = state.slots.get(id);
  state.agenda.slotDeadlines.set(id, Infinity);
  if (!stored) return;
  const service = ownerOf(state, stored);
  const editor = new SlotEditor(state, stored, now);

  for (const task of assignedTasks(stored)) reviewAssigned(editor, service, task);
  if (service) reviewCurrent(editor, service);
  advanceHandover(editor);
  for (const task of editor.slot.retired) reviewRetired(editor, task);
  expireTimers(editor);
  const { task } = editor.slot;
  if (task?.standby && startBlocker(editor.slot, now) === undefined) editor.amend(task, { standby: undefined });

  const { slot } = editor;
  const wanted = service?.spec.mode === "replicated";
  if (!wanted && !slot.task && slot.retired.length === 0 && slot.fencedUntil === undefined) {
    state.deleteSlot(stored);
    return;
  }
  editor.save();
  planNextReview(editor, service);
}

function lostSince({ state, now }: SlotEditor, task: TaskRecord): number {
  const node = state.nodes.get(task.nodeId);
  return node?.status === "down" ? node.since : now;
}

function reviewAssigned(editor: SlotEditor, service: ServiceRecord | undefined, task: TaskRecord): void {
  const { state, slot } = editor;
  const node = state.nodes.get(task.nodeId);
  const lost = whyLost(state, task);
  if (!node || node.status === "left") {
    editor.retire(task, "its node is gone");
  } else if (lost !== undefined) {
    editor.retire(task, "it was lost, and isn't wanted back", { adoptable: true, lostAt: lostSince(editor, task) });
    editor.log("task.lost", task, `is lost: ${lost}`);
    if (node.brakedUntil !== undefined) editor.set({ hold: { nodeId: node.id, replaceAt: node.brakedUntil } });
  } else if (!service || state.templates.get(task.specHash)?.serviceId !== service.id) {
    const scaled = state.services.get(slot.service)?.id === state.templates.get(task.specHash)?.serviceId;
    editor.retire(task, scaled ? "the service was scaled down" : "the service was removed");
  } else if (task.rulesVersion !== service.rulesVersion && brokenRule(state, service, node) === undefined) {
    editor.amend(task, { rulesVersion: service.rulesVersion });
  }
}

function reviewCurrent(editor: SlotEditor, service: ServiceRecord): void {
  const { state, slot } = editor;
  const { task, previous } = slot;
  if (!task) return;
  const template = state.templateOf(task);
  const blocked = task.hostPorts.indexOf(reportOf(state, slot, task)?.blockedPort ?? 0);
  const usage = state.usageOn(task.nodeId);
  if (blocked >= 0 && template.ports?.[blocked]?.published === undefined && hasRoomForDynamicPorts(usage, template)) {
    editor.amend(task, { hostPorts: pickHostPorts(usage, template, state.drawId()) });
    return;
  }
  const need = needOf(state, service, slot, task);
  if (!need) return;
  // A replacement that is itself unwanted is called off, and a global task has nowhere else to go.
  const calledOff = previous !== undefined && need.kind !== "obstructed";
  if (calledOff || (need.kind === "evicted" && service.spec.mode === "global")) editor.retire(task, need.why);
}

function reviewRetired(editor: SlotEditor, task: RetiredTask): void {
  const { state, slot, now } = editor;
  const node = state.nodes.get(task.nodeId);
  if (!node || node.status === "left") {
    editor.prune(task, node ? "its node left" : "its node was removed");
  } else if (whyLost(state, task) !== undefined) {
    const { pruneAfterMs } = state.timings;
    const lostAt = task.lostAt ?? lostSince(editor, task);
    if (now >= lostAt + pruneAfterMs) editor.prune(task, `it was lost for ${formatDuration(pruneAfterMs)}`);
    else if (task.lostAt === undefined) editor.amend(task, { lostAt });
  } else if (state.presence.get(node.id)?.told.has(task.id) && !reportOf(state, slot, task)) {
    // Absence alone proves nothing: the assignment might still be on its way to the agent.
    editor.drop(task);
    if (!task.standby) editor.log("task.stopped", task, `has stopped: ${task.why}`);
  } else if (task.lostAt !== undefined) {
    editor.amend(task, { lostAt: undefined });
  }
}

function expireTimers(editor: SlotEditor): void {
  const { slot, now } = editor;
  if (slot.hold && (slot.task || now >= slot.hold.replaceAt)) editor.set({ hold: undefined });
  if (now >= (slot.fencedUntil ?? Infinity)) editor.set({ fencedUntil: undefined });
  if (!slot.avoid) return;
  const avoid = Object.entries(slot.avoid).filter(([, until]) => until > now);
  if (avoid.length < Object.keys(slot.avoid).length) {
    editor.set({ avoid: avoid.length > 0 ? Object.fromEntries(avoid) : undefined });
  }
}

function planNextReview({ state, slot, now }: SlotEditor, service: ServiceRecord | undefined): void {
  const { agenda, timings } = state;
  const id = slotId(slot);
  const times = [slot.hold?.replaceAt, slot.fencedUntil, handoverDeadline(slot), ...Object.values(slot.avoid ?? {})];
  for (const { lostAt, fencedUntil } of slot.retired) {
    times.push(fencedUntil, lostAt === undefined ? undefined : lostAt + timings.pruneAfterMs);
  }
  agenda.slotDeadlines.set(id, soonest(now, times));

  const waits = service && (slot.task ? needOf(state, service, slot, slot.task) : service.spec.mode === "replicated");
  if (waits) {
    agenda.waiting.add(slot.service, id);
    agenda.services.add(slot.service);
  } else {
    agenda.waiting.delete(slot.service, id);
  }
}
