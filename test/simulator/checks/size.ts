import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { State } from "../../../worker/core/state/state.ts";
import { ensure } from "./violation.ts";

const TOTALS = ["base", "tasks", "emptySlots", "overlap", "reportedTasks", "reportedReasonsLength"] as const;

/** Returns a check that no count passes its limit, or grows while it is past it, and that no running total drifts. */
export function sizeCheck(): (state: State, now: number) => void {
  let last: Record<string, number> | undefined;
  return (state, now) => {
    const slots = [...state.slots.values()];
    const counts = {
      slots: [slots.length, LIMITS.clusterSize + LIMITS.joinAllowance],
      homes: [[...state.volumes.values()].filter(({ bind }) => !bind).length, LIMITS.volumes],
    } as const;
    for (const [what, [count, limit]] of Object.entries(counts)) {
      ensure(count <= Math.max(limit, last?.[what] ?? count), "size is bounded", () => `there are ${count} ${what}`);
    }
    last = { slots: counts.slots[0], homes: counts.homes[0] };

    const [kept, fresh] = [state, State.restore(state.read, now)].map((one) => TOTALS.map((name) => one?.size[name]));
    ensure(`${kept}` === `${fresh}`, "size is bounded", () => `${TOTALS} are counted as ${kept}, and are ${fresh}`);
  };
}
