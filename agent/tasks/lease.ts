export interface Fence {
  /** When the stop signal is sent, unless the lease has been renewed. */
  stopAt: number;
  /** When SIGKILL is due: early enough for the engine to have finished by the lease's end. */
  killAt: number;
}

const KILL_ALLOWANCE_MS = 1_000;

/** @param renewedAt When the last answered sync that assigned the task was sent; undefined if none was. */
export function fenceOf(
  { fenceAfterMs, stopGraceMs }: { fenceAfterMs?: number | undefined; stopGraceMs: number },
  renewedAt = -Infinity,
): Fence {
  if (fenceAfterMs === undefined) return { stopAt: Infinity, killAt: Infinity };
  const endsAt = renewedAt + fenceAfterMs;
  const killAt = endsAt - Math.min(KILL_ALLOWANCE_MS, fenceAfterMs / 6);
  // Held syncs can use up a third of a lease, and a late answer deserves another third.
  return { stopAt: Math.max(killAt - stopGraceMs, endsAt - fenceAfterMs / 3), killAt };
}
