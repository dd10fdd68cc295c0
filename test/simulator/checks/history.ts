import type { State } from "../../../worker/core/state/state.ts";
import type { World } from "../world/world.ts";
import { ensure } from "./violation.ts";

/** Once a revision has rolled out and runs on the engines, the history always has it or a later one that worked. */
export function historyCheck({ hosts }: World): (state: State) => void {
  const worked = new Map<string, number>();
  const ended = new Set<string>();
  const versions = new Map<string, number>();
  return (state) => {
    for (const [name, { id, revision, version, spec, specHash }] of state.services) {
      // An import of an older backup takes the history back with it.
      if (version < (versions.get(id) ?? 0)) worked.delete(id);
      versions.set(id, version);
      const rollout = state.rollouts.get(name);
      const runs = () => hosts.some(({ engine }) => engine.running(name).some((one) => one.specHash === specHash));
      const isSound = () => [...state.slotsOf(name)].every(({ handover }) => !handover?.failed);
      const hasEnded = rollout?.state === "completed" && !ended.has(`${id}/${revision}`);
      if (hasEnded) ended.add(`${id}/${revision}`);
      if (hasEnded && rollout.failures === 0 && spec.replicas !== 0 && isSound() && runs()) worked.set(id, revision);
      const last = worked.get(id);
      ensure(
        last === undefined ||
          state.revisionsOf(name).some((one) => one.revision >= last && one.outcome === "completed"),
        "the last good revision is kept",
        () => `revision ${last} of ${name} worked, and is gone`,
      );
    }
  };
}
