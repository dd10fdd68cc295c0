import { reviewInFull } from "../../../worker/core/orchestrator/review-slot.ts";
import { same } from "../../../worker/core/primitives/hash.ts";
import { slotId } from "../../../worker/core/state/slot-records.ts";
import type { State } from "../../../worker/core/state/state.ts";
import { ownerOf } from "../../../worker/core/tasks/slot-owner.ts";
import { serviceView } from "../../../worker/core/views/services.ts";
import { taskCounts } from "../../../worker/core/views/tasks.ts";
import { ensure } from "./violation.ts";

const RULE = "counts match a full pass";

/** Where several slots could give a service's reason, it is the first that is looked at. */
const countsIn = (state: State, now: number) => ({
  tasks: taskCounts(state, now),
  services: Array.from(state.services.values(), (service) => {
    const { name, running, upToDate, completed, lost, desired, recentRestarts, crashLooping, staleValues } =
      serviceView(state, service, now);
    const stale = staleValues.toSorted();
    return { name, running, upToDate, completed, lost, desired, recentRestarts, crashLooping, stale };
  }),
});

/** @param loaded A copy that hasn't been reconciled. None of its slots is settled, so its views look at every task. */
export function countsMatch(state: State, loaded: State, now: number): void {
  const [kept, full] = [countsIn(state, now), countsIn(loaded, now)];
  ensure(same(kept, full), RULE, () => `they are ${JSON.stringify(kept)}, and should be ${JSON.stringify(full)}`);
}

/** Reviews the slots that reconciling skips. What that changes is left in the copy's journal. */
export function reviewSettledSlots(copy: State, now: number): void {
  for (const slot of [...copy.slots.values()].filter((one) => copy.isSettled(one))) {
    const [id, { waiting, queued }] = [slotId(slot), copy.dirty];
    reviewInFull(copy, ownerOf(copy, slot), slot, now);
    const isInLine = waiting.get(slot.service).has(id) || queued.get(slot.service).has(id);
    ensure(!isInLine, RULE, () => `${id} counts as settled, and waits to be replaced`);
  }
}
