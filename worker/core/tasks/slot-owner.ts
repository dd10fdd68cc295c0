import { isGlobal, isJob, placeOf } from "../../../schemas/spec/modes.ts";
import type { ServiceRecord } from "../state/service-records.ts";
import type { SlotRecord } from "../state/slot-records.ts";
import type { State } from "../state/state.ts";

type Place = Pick<SlotRecord, "service" | "key" | "run">;

export const runOf = ({ runs }: ServiceRecord, slot: Pick<SlotRecord, "run">) =>
  runs?.find(({ run }) => run === slot.run);

export function wantsSlot(state: State, service: ServiceRecord, slot: Place): boolean {
  if (service.skipped) return false;
  const run = runOf(service, slot);
  if (!run && (slot.run !== undefined || isJob(service.spec))) return false;
  const place = placeOf(slot.key, slot.run);
  if (isGlobal(service.spec)) return state.nodeNamed(place) !== undefined;
  const number = Number(place);
  const count = run ? (run.replicas ?? 0) : Math.max(service.spec.replicas ?? 0, service.keeps?.replicas ?? 0);
  return number >= 1 && number <= count && String(number) === place;
}

/** The service that wants this slot, if any does. */
export function ownerOf(state: State, slot: Place): ServiceRecord | undefined {
  const service = state.services.get(slot.service);
  return service && wantsSlot(state, service, slot) ? service : undefined;
}

/** Whether the slot is empty and waiting for a node. A global service has no such slots. */
export const isVacant = (service: ServiceRecord, slot: SlotRecord) =>
  !slot.task && !slot.completion && !isGlobal(service.spec);
