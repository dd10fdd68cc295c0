import { isGlobal, slotKey } from "../../../schemas/spec/modes.ts";
import { type PlacementRequest, whyIneligible } from "../scheduler/filters.ts";
import { whyNoRoom } from "../scheduler/room.ts";
import { slotsOfRun } from "../services/jobs.ts";
import { slotId } from "../state/slot-records.ts";
import { isVacant, wantsSlot } from "../tasks/slot-owner.ts";

function lacksSlots(request: PlacementRequest): boolean {
  const { state, service } = request;
  const { spec } = service;
  const run = service.runs?.at(-1);
  if (spec.schedule && !run) return false;
  if (!isGlobal(spec)) {
    const slots = slotsOfRun(state, service, run?.run).filter((slot) => wantsSlot(state, service, slot));
    return slots.length < ((run ?? spec).replicas ?? 0);
  }
  return [...state.nodes.values()].some(
    (node) =>
      !(spec.schedule && node.joinedAt > (run?.startedAt ?? 0)) &&
      !state.slots.has(slotId({ service: spec.name, key: slotKey(node.name, run?.run) })) &&
      whyIneligible(request, node) === undefined,
  );
}

/** Why the service lacks slots that it should have, if it does. */
export function whyLackingSlots(request: PlacementRequest): string | undefined {
  const why = whyNoRoom(request, undefined);
  return why !== undefined && lacksSlots(request) ? why : undefined;
}

/** Why the cluster's limits keep some task of the service from any node, if they do. */
export function whyShortOfRoom(request: PlacementRequest): string | undefined {
  const { state, service } = request;
  for (const slot of state.slotsOf(service.spec.name)) {
    const why = isVacant(service, slot) && wantsSlot(state, service, slot) ? whyNoRoom(request, slot) : undefined;
    if (why !== undefined) return why;
  }
  return whyLackingSlots(request);
}
