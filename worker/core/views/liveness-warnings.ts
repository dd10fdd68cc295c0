import type { Warning } from "../../../schemas/api/status.ts";
import { someOf } from "../primitives/format.ts";
import type { State } from "../state/state.ts";

/** One short absence, such as a step of the clock, isn't worth a word. */
function behindWarnings({ liveness, timings }: State, now: number): Warning[] {
  if (liveness.behindForMs(now) < timings.downAfterMs) return [];
  const reason = "no node is marked down until it has caught up, so one that has died may still show as ready";
  return [{ kind: "behind", message: "the control plane is behind with its agents", reason }];
}

function waitingWarnings({ liveness, nodes }: State, now: number): Warning[] {
  const names = liveness.waiting(now).flatMap((id) => nodes.get(id)?.name ?? []);
  if (names.length === 0) return [];
  const message =
    names.length === 1
      ? `node ${names[0]} was told to wait`
      : `${names.length} nodes were told to wait: ${someOf(names)}`;
  const reason = "a sync got HTTP 429, so news and reports are held up; the agent's log says who sent it";
  return [{ kind: "told-to-wait", message, reason }];
}

/** Where `ready` may say less than it usually does. */
export const livenessWarnings = (state: State, now: number) => [
  ...behindWarnings(state, now),
  ...waitingWarnings(state, now),
];
