import { isJob } from "../../../schemas/spec/modes.ts";
import { isHeld } from "../nodes/brake.ts";
import { Groups } from "../primitives/groups.ts";
import { haltIfFailing } from "../rollout/auto-rollback.ts";
import { dueReplacementOf } from "../rollout/replacement-reason.ts";
import { budgetOf, completeIfDone } from "../rollout/rollout.ts";
import { placementRequestOf } from "../scheduler/filters.ts";
import { Placer } from "../scheduler/placement.ts";
import { overlapsLeft, whyNoRoom } from "../scheduler/room.ts";
import { hasCompleted, isMigration } from "../services/completion.ts";
import { unmetDependency } from "../services/dependencies.ts";
import { hashFor } from "../services/holds.ts";
import { concurrencyLeft, reviewSchedule } from "../services/jobs.ts";
import { recordRunResults } from "../services/run-results.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import type { SlotRecord } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { SlotEditor } from "../tasks/slot-editor.ts";
import { isVacant, ownerOf } from "../tasks/slot-owner.ts";
import { fill } from "./assign.ts";
import { replace } from "./replace.ts";

const inOrder = (a: SlotRecord, b: SlotRecord) =>
  (a.run ?? 0) - (b.run ?? 0) || a.key.length - b.key.length || (a.key < b.key ? -1 : 1);

const isWanted = (state: State, slot: SlotRecord | undefined): slot is SlotRecord =>
  slot !== undefined && ownerOf(state, slot) !== undefined;

function slotsIn(state: State, ids: Iterable<string>): SlotRecord[] {
  return Array.from(ids, (id) => state.slots.get(id))
    .filter((slot) => isWanted(state, slot))
    .sort(inOrder);
}

export function reviewService(state: State, name: string, now: number): void {
  const service = state.services.get(name);
  state.dirty.serviceDeadlines.set(name, Infinity);
  if (!service) return;
  if (isJob(service.spec)) recordRunResults(state, service);
  if (service.gated && !unmetDependency(state, service))
    state.putService(name, { ...service, gated: undefined, keeps: undefined });
  else if (wouldRunAgain(state, service)) state.putService(name, { ...service, skipped: true });
  else if (service.nextRunAt !== undefined) reviewSchedule(state, service, now);
  else haltIfFailing(state, service, now);
  // Once it has changed, its slots must be reviewed before anything is placed.
  if (state.services.get(name) !== service) return;
  scheduleService(state, service, now);
  if (state.dirty.slots.size > 0) state.dirty.services.add(name);
  else completeIfDone(state, service);
}

/** It is a migration that has completed, and its task's node has been lost or drained since. */
const wouldRunAgain = (state: State, service: ServiceRecord) =>
  service.spec.mode === "replicated" &&
  !service.skipped &&
  state.dirty.waiting.get(service.spec.name).size > 0 &&
  isMigration(state, service) &&
  hasCompleted(state, service);

/** Fills a service's empty slots, and replaces the tasks that should give way. */
function scheduleService(state: State, service: ServiceRecord, now: number): void {
  const { name } = service.spec;
  const waiting = slotsIn(state, state.dirty.waiting.get(name));
  const groups = new Groups<SlotRecord>();
  for (const slot of waiting) groups.add(`${slot.run} ${hashFor(state, service, slot)}`, slot);
  for (const key of groups.keys()) {
    const slots = [...groups.get(key)];
    const placer = new Placer(placementRequestOf(state, service, hashFor(state, service, slots[0])));
    fillVacancies(placer, slots, concurrencyLeft(state, service, slots[0]?.run), now);
    for (const slot of slots) tryReplacing(placer, slot, now);
  }

  const { queued } = state.dirty;
  let budget = queued.get(name).size > 0 ? budgetOf(state, service) : 0;
  if (budget <= 0) return;
  const placer = new Placer(placementRequestOf(state, service, service.specHash));
  for (const id of queued.inOrder(name)) {
    if (overlapsLeft(placer.request) === 0) return;
    const slot = state.slots.get(id);
    if (isWanted(state, slot) && tryReplacing(placer, slot, now) && --budget === 0) return;
  }
}

function fillVacancies(placer: Placer, slots: SlotRecord[], limit: number, now: number): void {
  const { state, service } = placer.request;
  let left = limit;
  for (const slot of slots) {
    if (whyNoRoom(placer.request, slot) !== undefined) continue;
    const node = left > 0 && isVacant(service, slot) && !isHeld(state, slot, now) ? placer.choose(slot) : undefined;
    if (!node) continue;
    fill(new SlotEditor(state, slot, now), placer.request, node);
    left -= 1;
  }
}

/** Whether a handover has begun. */
function tryReplacing(placer: Placer, slot: SlotRecord, now: number): boolean {
  const { state, service } = placer.request;
  const reason = dueReplacementOf(state, service, slot);
  if (!slot.task || !reason) return false;
  if (whyNoRoom(placer.request, slot) !== undefined) return false;
  const editor = new SlotEditor(state, slot, now);
  replace(editor, placer, slot.task, reason);
  return editor.slot.handover !== undefined && editor.slot.handover !== slot.handover;
}
