import { formatDuration } from "../../../schemas/primitives/duration.ts";
import { isGlobal } from "../../../schemas/spec/modes.ts";
import { soonest } from "../primitives/deadlines.ts";
import { dropUnsafeFallback } from "../rollout/auto-rollback.ts";
import { advanceHandover, failHandover } from "../rollout/handover.ts";
import {
  brokenRule,
  DRAINED,
  dueReplacementOf,
  isOutdated,
  replacementReasonOf,
  takesTurns,
} from "../rollout/replacement-reason.ts";
import { hasRoomForDynamicPorts, pickHostPorts } from "../scheduler/ports.ts";
import { isMigration } from "../services/completion.ts";
import { fallbackOf } from "../services/holds.ts";
import { recordCompletion } from "../services/jobs.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import {
  assignedTasks,
  type RetiredTask,
  type SlotRecord,
  slotId,
  type TaskRecord,
  tasksOnRecord,
} from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { reviewCrashes } from "../tasks/crash-loop.ts";
import { fencedUntil, leaseEnd } from "../tasks/fence.ts";
import { SlotEditor, startBlocker } from "../tasks/slot-editor.ts";
import { isVacant, ownerOf } from "../tasks/slot-owner.ts";
import { reportOf, taskStatus, whyLost } from "../tasks/status.ts";
import { whyVolumeHeld } from "../volumes/holds.ts";
import { hasSettled } from "./settled.ts";

/** Everything that can be decided about a slot without choosing a node. */
export function reviewSlot(state: State, id: string, now: number): void {
  const stored = state.slots.get(id);
  state.dirty.slotDeadlines.set(id, Infinity);
  if (!stored) return;
  const service = ownerOf(state, stored);
  // A rollout's end and a job's next step each depend on all of the service's slots.
  if (state.rollouts.get(stored.service)?.state !== "completed") state.dirty.services.add(stored.service);
  if (service && hasSettled(state, service, stored, now)) {
    state.noteSettled(stored);
    state.dirty.line(stored.service, id, undefined);
  } else {
    reviewInFull(state, service, stored, now);
  }
}

/** For a slot that has settled this would change nothing, which the simulator checks. */
export function reviewInFull(state: State, service: ServiceRecord | undefined, stored: SlotRecord, now: number): void {
  const editor = new SlotEditor(state, stored, now);
  recordCompletion(editor);
  if (editor.slot.completion) reviewFinished(editor, service);
  else for (const task of assignedTasks(stored)) reviewAssigned(editor, service, task);
  if (service) dropUnsafeFallback(editor, service);
  if (service) reviewCurrent(editor, service);
  const handoverDue = service && advanceHandover(editor, service);
  for (const task of editor.slot.retired) reviewRetired(editor, task);
  const crashesDue = assignedTasks(editor.slot).map((task) => reviewCrashes(editor, task));
  expireTimers(editor);
  releaseStandby(editor);

  const { slot } = editor;
  const isEmpty = !slot.task && !slot.completion && slot.retired.length === 0 && slot.fencedUntil === undefined;
  if (isEmpty && !(service && isVacant(service, slot))) {
    state.deleteSlot(stored);
    return;
  }
  editor.save();
  planNextReview(editor, service, [handoverDue, ...crashesDue]);
}

/** For a slot whose review throws: a removal must work even so. Nothing waits for its tasks, but for their leases. */
export function discardIfUnwanted(state: State, id: string, now: number): void {
  const slot = state.slots.get(id);
  if (!slot || state.services.has(slot.service)) return;
  const { service, key, run, nextTaskId } = slot;
  const leases = assignedTasks(slot).map((task) => leaseEnd(state, task, now) ?? 0);
  const until = Math.max(fencedUntil(slot), ...leases);
  if (until <= now) state.deleteSlot(slot);
  else if (tasksOnRecord(slot).length > 0)
    state.putSlot({ service, key, run, nextTaskId, retired: [], fencedUntil: until });
}

function lostSince({ state, now }: SlotEditor, task: TaskRecord): number {
  const node = state.nodes.get(task.nodeId);
  return node?.status === "down" ? node.since : now;
}

const belongsTo = (state: State, task: TaskRecord, service: ServiceRecord | undefined) =>
  service !== undefined && state.templates.get(task.specHash)?.serviceId === service.id;

/** A finished task stays assigned only so that its logs can be read, and nothing waits for it to go. */
function reviewFinished(editor: SlotEditor, service: ServiceRecord | undefined): void {
  const { state, slot } = editor;
  const { task, completion } = slot;
  const node = state.nodes.get(completion?.task.nodeId ?? "");
  const wanted =
    completion && service && belongsTo(state, completion.task, service) && (node || !isGlobal(service.spec));
  if (task && (!wanted || whyLost(state, task) !== undefined || node?.availability === "drain"))
    editor.set({ task: undefined });
  if (!wanted) editor.set({ completion: undefined, placements: undefined });
}

function whyUnwanted(state: State, slot: SlotRecord, task: TaskRecord): string {
  const service = state.services.get(slot.service);
  if (!belongsTo(state, task, service)) return "the service was removed";
  if (service?.skipped) return "the service counts as completed";
  return slot.run ? "its run was called off" : "the service was scaled down";
}

function reviewAssigned(editor: SlotEditor, service: ServiceRecord | undefined, task: TaskRecord): void {
  const { state, slot, now } = editor;
  const node = state.nodes.get(task.nodeId);
  const lost = whyLost(state, task);
  const held = service && whyVolumeHeld(state, { service, template: state.templateOf(task), slot }, task.nodeId);
  if (!node || node.status === "left") {
    editor.retire(task, "its node is gone");
  } else if (lost !== undefined) {
    // The new revision may be what took the host down, if the host lived to get it.
    const hasBegun = task === slot.task && !task.standby && state.liveness.lastSeen(node) > task.createdAt;
    if (hasBegun && service && isMigration(state, service))
      failHandover(editor, `was lost before it completed: ${lost}`);
    else if (hasBegun && task.revision > 1) failHandover(editor, `was lost just after its update: ${lost}`);
    editor.retire(task, "it was lost, and isn't wanted back", { adoptable: true, lostAt: lostSince(editor, task) });
    editor.log("task.lost", task, `is lost: ${lost}`);
    if (node.brakedUntil !== undefined) editor.set({ hold: { nodeId: node.id, replaceAt: node.brakedUntil } });
  } else if (!service || !belongsTo(state, task, service)) {
    editor.retire(task, whyUnwanted(state, slot, task));
  } else if (held !== undefined) {
    editor.retire(task, held);
  } else if (slot.run !== undefined && isOutdated(service, slot, task)) {
    editor.retire(task, "its run starts over with the new spec");
    editor.set({ placements: undefined });
  } else if (now >= (node.drainDeadline ?? Infinity) && service.spec.mode !== "global") {
    editor.retire(task, DRAINED);
  } else if (task.rulesVersion !== service.rulesVersion && brokenRule(state, service, node) === undefined) {
    editor.amend(task, { rulesVersion: service.rulesVersion });
  }
}

function reviewCurrent(editor: SlotEditor, service: ServiceRecord): void {
  const { state, slot } = editor;
  const { task, previous } = slot;
  if (!task || slot.completion) return;
  const template = state.templateOf(task);
  const blocked = task.hostPorts.indexOf(reportOf(state, slot, task)?.blockedPort ?? 0);
  const isDynamic = blocked >= 0 && template.ports?.[blocked]?.published === undefined;
  if (isDynamic && hasRoomForDynamicPorts(state.usageOn(task.nodeId), template)) {
    editor.amend(task, { hostPorts: pickHostPorts(state.usageOn(task.nodeId), template, state.drawId()) });
    return;
  }
  const reason = replacementReasonOf(state, service, slot, task);
  if (!reason) return;
  const isStopgap = reason.kind === "outdated" && task.specHash === fallbackOf(state, service);
  // A replacement that is itself unwanted is called off, and a global task has nowhere else to go.
  const calledOff = previous !== undefined && reason.kind !== "obstructed" && !isStopgap;
  if (calledOff || (reason.kind === "evicted" && isGlobal(service.spec))) editor.retire(task, reason.why);
}

function reviewRetired(editor: SlotEditor, task: RetiredTask): void {
  const { state, slot, now } = editor;
  const node = state.nodes.get(task.nodeId);
  if (!node) {
    editor.prune(task, "its node was removed");
  } else if (node.status === "left") {
    editor.prune(node.vacated ? { ...task, fencedUntil: undefined } : task, "its node left", { mayReturn: true });
  } else if (whyLost(state, task) !== undefined) {
    const { pruneAfterMs } = state.timings;
    const lostAt = task.lostAt ?? lostSince(editor, task);
    if (task.lostAt === undefined) editor.amend(task, { lostAt });
    if (now >= lostAt + pruneAfterMs)
      editor.prune(task, `it was lost for ${formatDuration(pruneAfterMs)}`, { mayReturn: true });
  } else if (state.liveness.of(node.id)?.told?.has(task.id) && !reportOf(state, slot, task)) {
    // Absence alone proves nothing: the assignment might still be on its way to the agent.
    editor.drop(task);
    if (!task.standby) editor.log("task.stopped", task, `has stopped: ${task.why}`);
  } else if (task.lostAt !== undefined) {
    editor.amend(task, { lostAt: undefined, pruned: undefined });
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

function releaseStandby(editor: SlotEditor): void {
  const { slot, now } = editor;
  if (!slot.task?.standby || startBlocker(editor.state, slot, now) !== undefined) return;
  editor.amend(slot.task, { standby: undefined });
  if (slot.handover) editor.set({ handover: { ...slot.handover, since: now } });
}

function planNextReview(
  { state, slot, now }: SlotEditor,
  service: ServiceRecord | undefined,
  due: (number | undefined)[],
): void {
  const { dirty, timings } = state;
  const id = slotId(slot);
  const times = [slot.hold?.replaceAt, slot.fencedUntil, ...due, ...Object.values(slot.avoid ?? {})];
  // A trial is ended by the node's check-in. This only has it timed, and being later spares an alarm for each slot.
  if (slot.handover?.provenAt !== undefined) times.push(slot.handover.provenAt + timings.heartbeatMs);
  for (const { nodeId } of assignedTasks(slot)) times.push(state.nodes.get(nodeId)?.drainDeadline);
  for (const { lostAt, fencedUntil } of slot.retired) {
    times.push(fencedUntil, lostAt === undefined ? undefined : lostAt + timings.pruneAfterMs);
  }
  dirty.slotDeadlines.set(id, soonest(now, times));

  dirty.line(slot.service, id, service && lineOf(state, service, slot, now));
}

function lineOf(state: State, service: ServiceRecord, slot: SlotRecord, now: number) {
  const { task, handover } = slot;
  if (!task) return isVacant(service, slot) ? "waiting" : undefined;
  const reason = dueReplacementOf(state, service, slot);
  if (!reason) return undefined;
  // What doesn't serve can't be made worse, so it doesn't wait for its turn.
  const serves = !handover?.failed && taskStatus(state, slot, task, now).state === "running";
  return serves && takesTurns(reason) ? "queued" : "waiting";
}
