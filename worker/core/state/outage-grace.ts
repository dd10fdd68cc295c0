import type { Timings } from "./timings.ts";

/** Of `downAfter`: ample time to take in what was sent to us while we were frozen. */
const SHORT_GRACE = 1 / 20;

/** Of `downAfter`: a ping as recent as this may be the first of that backlog, and shows nothing. */
const TOO_RECENT = 1 / 200;

export interface Silence {
  heardAt: number;
  since: number;
  /** How long it may last. Infinity for a node that is already down or gone. */
  allowedMs: number;
}

/**
 * Silence proves nothing unless we were listening, and an object that hibernates can't tell whether it was. So before
 * a node goes down, something must show that we were answering in the later half of its silence: a timer of ours, or
 * another node's ping. Failing that, all nodes get this much more time. It is short if we are here on time, and a whole
 * `downAfter` if we are late, as after a suspend.
 */
export function outageGraceMs(
  silences: Iterable<Silence>,
  awakeAt: number,
  { downAfterMs, heartbeatMs }: Timings,
  now: number,
): number | undefined {
  let [answeredAt, proofNeededAfter, dueAt] = [awakeAt, -Infinity, Infinity];
  for (const { heardAt, since, allowedMs } of silences) {
    if (heardAt <= now - downAfterMs * TOO_RECENT) answeredAt = Math.max(answeredAt, heardAt);
    if (now < since + allowedMs) continue;
    proofNeededAfter = Math.max(proofNeededAfter, since + allowedMs / 2);
    dueAt = Math.min(dueAt, since + allowedMs);
  }
  if (answeredAt > proofNeededAfter) return undefined;
  return now - dueAt > heartbeatMs / 2 ? downAfterMs : Math.ceil(downAfterMs * SHORT_GRACE);
}
