import { isGlobal, slotKey } from "../../../schemas/spec/modes.ts";
import { beginHandover } from "../rollout/handover.ts";
import { type PlacementRequest, placementRequestOf, usageSeenBy, whyIneligible } from "../scheduler/filters.ts";
import { pickHostPorts } from "../scheduler/ports.ts";
import { hasRoomForSlot, whyNoRoom } from "../scheduler/room.ts";
import { hashFor, isCanary } from "../services/holds.ts";
import { revisionOfHash } from "../services/templates.ts";
import type { NodeRecord } from "../state/node-records.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import { type SlotRecord, slotId, type TaskRecord } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";
import { SlotEditor, startBlocker } from "../tasks/slot-editor.ts";
import { settleHomes } from "../volumes/search.ts";

/** A start-first update doesn't take up what an earlier stay on its node may have left there, either. */
const getsFreshVolumes = ({ service, specHash, beside }: PlacementRequest, { task }: SlotRecord) =>
  (service.renewsVolumes && specHash === service.specHash) || (beside && task?.specHash !== specHash);

function newTask(editor: SlotEditor, request: PlacementRequest, node: NodeRecord): TaskRecord {
  const { state, service, specHash, template } = request;
  const id = editor.takeTaskId();
  const stored = state.slots.get(slotId(editor.slot));
  const hostPorts = template.ports ? pickHostPorts(usageSeenBy(request, node.id, stored), template, id) : [];
  if (!hostPorts) throw new Error(`node ${node.name} passed the filters, but has no dynamic port free`);
  return {
    id,
    nodeId: node.id,
    specHash,
    revision: revisionOfHash(state, service, specHash),
    rulesVersion: service.rulesVersion,
    hostPorts,
    createdAt: editor.now,
    freshVolumes: getsFreshVolumes(request, editor.slot) || undefined,
  };
}

/** Gives the slot a task on the node. It stands by until nothing of the slot's is in its way. */
export function assign(editor: SlotEditor, request: PlacementRequest, node: NodeRecord): void {
  const task = newTask(editor, request, node);
  editor.set({ task, previous: editor.slot.task });
  if (startBlocker(editor.state, editor.slot, editor.now) !== undefined) editor.amend(task, { standby: true });
  editor.log("task.assigned", task, `was assigned, at revision ${task.revision}`);
  editor.save();
  settleHomes(request.state, request.service, request.template, editor.slot, node, editor.now);
}

/** Gives an empty slot a task. During a rollout, it too must prove itself. */
export function fill(editor: SlotEditor, request: PlacementRequest, node: NodeRecord): void {
  const { service, template } = request;
  const handover = beginHandover(editor, request, "stop-first");
  if (handover.revision !== undefined) editor.set({ handover });
  if (template.job) {
    // A job that takes its nodes down with it must not be tried on all of them.
    const { placements = 0 } = editor.slot;
    const allowed = 1 + (template.restart.condition === "none" ? 0 : (template.restart.maxAttempts ?? 0));
    if (placements >= allowed && !isGlobal(service.spec)) {
      const reason = `it lost its node ${placements === 1 ? "once" : `${placements} times`}, and may not be tried again`;
      const task = { ...newTask(editor, request, node), nodeId: "" };
      editor.set({ completion: { task, state: "failed", reason, restarts: 0 } });
      editor.log("task.failed", task, `has failed: ${reason}`);
      editor.save();
      return;
    }
    editor.set({ placements: placements + 1 });
  }
  assign(editor, request, node);
}

export function createSlots(state: State, { spec, runs, skipped, keeps }: ServiceRecord, now: number): void {
  const hasThemAll = !keeps && spec.mode === "replicated" && state.settledCountOf(spec.name) === spec.replicas;
  if (skipped || hasThemAll) return;
  const counts = spec.mode === "job" ? (runs ?? []) : [{ run: undefined, replicas: spec.replicas }];
  for (const { run, replicas = 0 } of counts) {
    for (let number = 1; number <= replicas; number++) {
      const place = { service: spec.name, key: slotKey(String(number), run), run };
      if (!hasRoomForSlot(state)) return void state.size.refused.add(spec.name);
      SlotEditor.open(state, place, now).save();
    }
  }
}

/** Gives a global service a task on each of these nodes that is eligible and has none. */
export function coverNodes(state: State, service: ServiceRecord, nodeIds: Iterable<string>, now: number): void {
  const { name, mode, schedule } = service.spec;
  const run = service.runs?.at(-1);
  if ((mode === "global-job" && !run) || service.skipped) return;
  const usual = placementRequestOf(state, service);
  for (const id of nodeIds) {
    const node = state.nodes.get(id);
    // A node that joined after a scheduled run waits for the next.
    if (!node || (schedule && node.joinedAt > (run?.startedAt ?? 0))) continue;
    const place = { service: name, key: slotKey(node.name, run?.run), run: run?.run };
    const slot = state.slots.get(slotId(place));
    const request = isCanary(state, service, place)
      ? placementRequestOf(state, service, hashFor(state, service, place))
      : usual;
    if (slot?.task || slot?.completion || whyIneligible(request, node, slot) !== undefined) continue;
    if (whyNoRoom(request, slot) !== undefined) state.size.refused.add(name);
    else fill(SlotEditor.open(state, place, now), request, node);
  }
}
