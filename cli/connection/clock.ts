// Timestamps in answers are on the control plane's clock, which this machine's may not agree with.

/** A Date header names a whole second. */
const RESOLUTION_MS = 1_000;
const TRANSIT_MS = 1_000;

let offsetMs = 0;

/**
 * This machine's clock is finer, so it is used while it fits the header. Otherwise the end of the header's second
 * is, so that nothing past seems yet to come.
 */
export function learnTime(dateHeader: string | undefined): void {
  const aheadMs = Date.now() - Date.parse(dateHeader ?? "");
  if (Number.isNaN(aheadMs)) return;
  offsetMs = aheadMs >= 0 && aheadMs < RESOLUTION_MS + TRANSIT_MS ? 0 : RESOLUTION_MS - aheadMs;
}

/** It is this machine's time until an answer has had a date. */
export const controlPlaneNow = () => Date.now() + offsetMs;
