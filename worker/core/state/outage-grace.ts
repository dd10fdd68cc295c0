import type { Timings } from "./timings.ts";

/** How long before a node goes down its doorbell is rung: time for it to sync, and for us to take in a backlog. */
export const lastCallMs = (downAfterMs: number) => Math.ceil(downAfterMs / 20);

export interface Silence {
  since: number;
  /** How long it may last. Infinity for a node that is already down or gone. */
  allowedMs: number;
}

/**
 * Silence proves nothing unless we were listening, and an object that hibernates can't tell whether it was, or whether
 * its clock has stepped. So a node goes down only if a timer of ours has fired in the later half of its silence. Failing
 * that, all nodes get this much more time: the last call's if we are here on time, and a whole `downAfter` if we are late.
 */
export function outageGraceMs(
  silences: Iterable<Silence>,
  awakeAt: number,
  { downAfterMs, heartbeatMs }: Timings,
  now: number,
): number | undefined {
  let [proofNeededAfter, dueAt] = [-Infinity, Infinity];
  for (const { since, allowedMs } of silences) {
    if (now < since + allowedMs - lastCallMs(downAfterMs)) continue;
    proofNeededAfter = Math.max(proofNeededAfter, since + allowedMs / 2);
    dueAt = Math.min(dueAt, since + allowedMs);
  }
  if (awakeAt > proofNeededAfter) return undefined;
  return now - dueAt > heartbeatMs / 2 ? downAfterMs : lastCallMs(downAfterMs);
}
