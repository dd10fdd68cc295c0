import { fill } from "./assign.ts";
import { demandOf } from "./filters.ts";
import { runOf, slotsOfRun } from "./jobs.ts";
import { isHeld, isVacant, needOf, ownerOf } from "./needs.ts";
import { Placer } from "./placement.ts";
import type { ServiceRecord, SlotRecord } from "./records.ts";
import { replace } from "./replace.ts";
import { budgetOf, isPaused } from "./rollout.ts";
import { SlotEditor } from "./slot-editor.ts";
import type { State } from "./state.ts";
import { taskStatus } from "./status.ts";

const inOrder = (a: SlotRecord, b: SlotRecord) =>
  (a.run ?? 0) - (b.run ?? 0) || a.key.length - b.key.length || (a.key < b.key ? -1 : 1);

/** How many more tasks of a job's run may be under way. */
export function concurrencyLeft(state: State, service: ServiceRecord, run: number | undefined): number {
  const { maxConcurrent } = service.spec;
  if (maxConcurrent === undefined) return Infinity;
  return maxConcurrent - slotsOfRun(state, service, run).filter((slot) => slot.task && !slot.completion).length;
}

/** Fills a service's empty slots, and replaces the tasks that should give way. */
export function scheduleService(state: State, service: ServiceRecord, now: number): void {
  const waiting = [...state.agenda.waiting.get(service.spec.name)]
    .flatMap((id) => state.slots.get(id) ?? [])
    .filter((slot) => ownerOf(state, slot))
    .sort(inOrder);
  for (const run of new Set(waiting.map((slot) => slot.run))) {
    const slots = waiting.filter((slot) => slot.run === run);
    const placer = new Placer(demandOf(state, service, runOf(service, { run })?.specHash));
    fillVacancies(placer, slots, concurrencyLeft(state, service, run), now);
    replaceTasks(placer, slots, now);
  }
}

function fillVacancies(placer: Placer, slots: SlotRecord[], limit: number, now: number): void {
  const { state, service } = placer.demand;
  let left = limit;
  for (const slot of slots) {
    const node = left > 0 && isVacant(service, slot) && !isHeld(state, slot, now) ? placer.choose(slot) : undefined;
    if (!node) continue;
    fill(new SlotEditor(state, slot, now), placer.demand, node);
    left -= 1;
  }
}

function replaceTasks(placer: Placer, slots: SlotRecord[], now: number): void {
  const { state, service } = placer.demand;
  const attempt = (slot: SlotRecord, hasTurn: boolean) => {
    const need = slot.task && needOf(state, service, slot, slot.task);
    const editor = new SlotEditor(state, slot, now);
    if (slot.task && need && (hasTurn || (need.kind !== "outdated" && need.kind !== "surplus")))
      replace(editor, placer, slot.task, need);
    return editor.slot.handover !== undefined && editor.slot.handover !== slot.handover;
  };
  // What doesn't serve can't be made worse, so it goes first and doesn't wait for its turn.
  const serving = slots.filter((slot) => {
    const serves = slot.task && !slot.handover?.failed && taskStatus(state, slot, slot.task, now).state === "running";
    if (!serves) attempt(slot, !isPaused(state, service));
    return serves;
  });
  let budget = serving.length > 0 ? budgetOf(state, service) : 0;
  for (const slot of serving) if (attempt(slot, budget > 0)) budget -= 1;
}
