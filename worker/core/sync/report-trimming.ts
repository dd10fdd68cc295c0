import { LIMITS } from "../../../schemas/primitives/limits.ts";
import type { ReportedTask } from "../../../schemas/protocol/sync.ts";
import type { State } from "../state/state.ts";

const SHORT_REASON_LENGTH = 60;

/** Copied a character at a time, because V8 keeps the whole of a string that has been sliced. */
const shortened = (reason: string) => [...reason.slice(0, SHORT_REASON_LENGTH - 1), "…"].join("");

/**
 * A report is never refused for the sake of others. Once all of them together are too large,
 * it loses what no decision needs: containers of no known template, and the ends of its reasons.
 */
export function trimToFit({ size, templates }: State, reported: readonly ReportedTask[]): readonly ReportedTask[] {
  const strays = size.reportedTasks - size.tasks - size.overlap;
  const tasks = strays > LIMITS.strayContainers ? reported.filter(({ specHash }) => templates.has(specHash)) : reported;
  if (size.reportedReasonsLength <= LIMITS.allReasonsLength) return tasks;
  return tasks.map((task) =>
    task.reason && task.reason.length > SHORT_REASON_LENGTH ? { ...task, reason: shortened(task.reason) } : task,
  );
}
