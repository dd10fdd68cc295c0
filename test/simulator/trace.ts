import type { Outcome } from "./simulate.ts";

const SHORT_TRACE_LINES = 25;

/** Every action and fault (marked `>`), and the last of what the engines did; or all of it. */
export function formatTrace({ seed, violation, history }: Outcome, { full = false } = {}): string {
  const lines = history
    .filter(({ line }, index) => full || line.startsWith(">") || index >= history.length - SHORT_TRACE_LINES)
    .map(({ at, line }) => `${(at / 1_000).toFixed(3).padStart(9)}  ${line}`);
  const verdict = violation ? `FAILED ${violation.message}` : "passed";
  return [`seed ${seed}`, ...lines, verdict, `replay: npm run simulate -- --seed ${seed}`].join("\n");
}
