const LOOK_EVERY_MS = 1_000;

/** Less than this is no more than a late timer to the clusters. */
const MIN_STEP_MS = 1_000;

/** Tells of each step of the wall clock, which a Worker has no monotonic clock to see by. Returns a way to stop. */
export function watchClock(onStep: (byMs: number) => void): () => void {
  const origin = () => Date.now() - performance.now();
  let last = origin();
  const timer = setInterval(() => {
    const byMs = origin() - last;
    last += byMs;
    if (Math.abs(byMs) >= MIN_STEP_MS) onStep(Math.round(byMs));
  }, LOOK_EVERY_MS).unref();
  return () => clearInterval(timer);
}
