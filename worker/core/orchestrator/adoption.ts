import type { ReportedTask } from "../../../schemas/protocol/sync.ts";
import { isGlobal, placeOf } from "../../../schemas/spec/modes.ts";
import { beginHandover } from "../rollout/handover.ts";
import { type PlacementRequest, placementRequestOf, usageFor, whyNotAdoptable } from "../scheduler/filters.ts";
import { holderOf } from "../scheduler/ports.ts";
import { hasRoomToAdopt } from "../scheduler/room.ts";
import { hashFor } from "../services/holds.ts";
import { concurrencyLeft } from "../services/jobs.ts";
import type { NodeRecord } from "../state/node-records.ts";
import { allTasks, isRetired, isStopping, type SlotRecord, slotId, type TaskRecord } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { fencedUntil } from "../tasks/fence.ts";
import { SlotEditor } from "../tasks/slot-editor.ts";
import { ownerOf } from "../tasks/slot-owner.ts";
import { reportOf } from "../tasks/status.ts";
import { settleHomes } from "../volumes/search.ts";

/** Each settled slot accounts for one of the tasks that its node reports, and mostly that leaves none. */
export function adoptionCandidates(state: State, nodeId: string): readonly ReportedTask[] {
  const reported = state.reportedOn(nodeId);
  let accountedFor = 0;
  for (const slot of state.slotsOn(nodeId)) if (state.isSettled(slot)) accountedFor += 1;
  return accountedFor === reported.length ? [] : reported;
}

/** Keeps what a returning node still runs, wherever its slot has no other live copy. */
export function adopt(state: State, nodeId: string, reported: ReportedTask, now: number): void {
  const node = state.nodes.get(nodeId);
  if (!node) return;
  const { specHash, hostPorts } = reported;
  const slot = state.slots.get(slotId({ service: reported.service, key: reported.slot }));
  const place = { service: reported.service, key: reported.slot, run: slot?.run };
  const known = slot && allTasks(slot).find((task) => task.nodeId === node.id && task.specHash === specHash);
  const lost = known && isRetired(known) && known.adoptable ? known : undefined;
  if ((known && !lost) || reported.state === "stopping" || lost?.standby) return;
  state.dirty.strays.add(node.id);

  const service = ownerOf(state, place);
  const template = state.templates.get(specHash);
  if (!service || template?.serviceId !== service.id) return;
  if (isGlobal(service.spec) && placeOf(place.key, place.run) !== node.name) return;
  const { run } = place;
  if (run !== undefined && (specHash !== hashFor(state, service, place) || concurrencyLeft(state, service, run) <= 0))
    return;
  if (slot && !isOpen(slot, specHash, lost, now)) return;
  // An agent that couldn't save its assignments reports an earlier task too, beside the one that is on record.
  if (!lost && slot?.retired.some((task) => task.nodeId === node.id && !task.standby && reportOf(state, slot, task)))
    return;
  const request = placementRequestOf(state, service, specHash);
  if (whyNotAdoptable(request, node, slot) !== undefined || !portsAreFree(request, node, slot, hostPorts)) return;
  if (!hasRoomToAdopt(request, slot)) return;

  const editor = SlotEditor.open(state, place, now);
  if (slot?.task) editor.retire(slot.task, "the task that it was to replace came back");
  if (lost) editor.drop(lost);
  const task: TaskRecord = {
    id: lost?.id ?? editor.takeTaskId(),
    nodeId: node.id,
    specHash,
    revision: template.revision,
    rulesVersion: service.rulesVersion,
    hostPorts,
    createdAt: lost?.createdAt ?? now,
  };
  editor.set({ task });
  // Otherwise its mere return would end the rollout, and make a revision that never worked the last good one.
  const rollout = state.rollouts.get(service.spec.name)?.state;
  const isInDoubt = rollout === "paused" || (rollout === "updating" && reported.state !== "running");
  if (isInDoubt && specHash === service.specHash)
    editor.set({ handover: beginHandover(editor, request, "stop-first") });
  editor.log("task.adopted", task, "is back, and was kept");
  editor.save();
  settleHomes(state, service, request.template, place, node, now, "its task runs there");
}

/** No other copy has been allowed to start, or may still be running where that would matter. */
function isOpen(slot: SlotRecord, specHash: string, lost: TaskRecord | undefined, now: number): boolean {
  const { task, previous, retired } = slot;
  if (slot.completion) return false;
  if (task && !(task.standby && task.specHash === specHash && !previous)) return false;
  const stopping = retired.some((other) => other !== lost && !other.standby && !other.adoptable && isStopping(other));
  return !stopping && fencedUntil(slot, lost) <= now;
}

function portsAreFree(
  request: PlacementRequest,
  node: NodeRecord,
  slot: SlotRecord | undefined,
  numbers: number[],
): boolean {
  const { ports = [] } = request.template;
  const usage = usageFor(request.state, node.id, slot);
  return (
    numbers.length === ports.length &&
    ports.every((port, index) => {
      const number = numbers[index] ?? 0;
      return number === (port.published ?? number) && !holderOf(usage, number, port);
    })
  );
}
