import type { Clock } from "./platform.ts";

/** Doubles from `firstMs` with each failure after the first, up to `maxMs`. */
export const backoffMs = (failures: number, firstMs: number, maxMs: number) =>
  Math.min(maxMs, firstMs * 2 ** Math.min(failures - 1, 30));

/** Ends early, without an error, when the signal aborts, or when the function that `arm` is given is called. */
export function sleep(
  clock: Clock,
  delayMs: number,
  signal: AbortSignal,
  arm?: (wake: () => void) => void,
): Promise<void> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve();
    const finish = () => {
      cancel();
      signal.removeEventListener("abort", finish);
      resolve();
    };
    const cancel = clock.setTimer(delayMs, finish);
    signal.addEventListener("abort", finish);
    arm?.(finish);
  });
}
