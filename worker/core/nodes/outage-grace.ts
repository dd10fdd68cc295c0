import type { State } from "../state/state.ts";
import { isLive, patienceFor, silentSince } from "./failure-detector.ts";

/** Of `downAfter`: ample time to take in what was sent to us while we were frozen. */
const SHORT_HEARING = 1 / 20;

/** Of `downAfter`: a ping as recent as this may be the first of that backlog, and shows nothing. */
const TOO_RECENT = 1 / 200;

/**
 * Silence proves nothing unless we were there to hear, and an object that hibernates can't tell whether it
 * was. So before a node goes down, something must show that we were answering in the later half of its
 * silence: a timer of ours, or another node's ping. Failing that, all nodes get a hearing. It is short if we
 * are here on time, and a whole `downAfter` if we are late, as after a suspend.
 */
export function allowForAbsence(state: State, now: number): void {
  const { downAfterMs, heartbeatMs } = state.timings;
  let [answeredAt, proofNeededAfter, dueAt] = [state.awakeAt, -Infinity, Infinity];
  for (const node of state.nodes.values()) {
    const heardAt = state.presence.get(node.id)?.heardAt ?? 0;
    if (heardAt <= now - downAfterMs * TOO_RECENT) answeredAt = Math.max(answeredAt, heardAt);
    const [since, patienceMs] = [silentSince(state, node), patienceFor(state, node)];
    if (!isLive(node) || now < since + patienceMs) continue;
    proofNeededAfter = Math.max(proofNeededAfter, since + patienceMs / 2);
    dueAt = Math.min(dueAt, since + patienceMs);
  }
  if (answeredAt > proofNeededAfter) return;
  const hearingMs = now - dueAt > heartbeatMs / 2 ? downAfterMs : Math.ceil(downAfterMs * SHORT_HEARING);
  state.listeningSince = Math.max(state.listeningSince, now + hearingMs - downAfterMs);
  state.awakeAt = now;
}
