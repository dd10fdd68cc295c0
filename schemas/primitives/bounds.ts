import type * as z from "zod";
import { formatBytes } from "./bytes.ts";

type Issue = z.core.$ZodIssue;

const COUNTED: Record<string, string> = { string: "character", array: "item" };

const isBound = (issue: Issue) => issue.code === "too_big" || issue.code === "too_small";

/** An issue's message, with zod's own wording of a bound made plain: `must be at most 100`. */
export function plainMessage(issue: Issue): string {
  if (!isBound(issue) || !/^Too (?:big|small)/.test(issue.message)) return issue.message;
  const [bound, inclusive, exclusive] =
    issue.code === "too_big" ? [issue.maximum, "at most", "less than"] : [issue.minimum, "at least", "more than"];
  const relation = issue.exact ? "exactly" : issue.inclusive === false ? exclusive : inclusive;
  const unit = COUNTED[issue.origin];
  if (unit) return `must have ${relation} ${bound} ${unit}${bound === 1 ? "" : "s"}`;
  return `must be ${relation} ${String(issue.path.at(-1)).endsWith("Bytes") ? formatBytes(Number(bound)) : bound}`;
}

/** A value may break several bounds on one side. Each narrows the one before, so the last is the one to meet. */
export function withoutLooserBounds(issues: readonly Issue[]): Issue[] {
  return issues.filter((issue, index) => {
    const next = issues[index + 1];
    return !(isBound(issue) && next?.code === issue.code && next.path.join() === issue.path.join());
  });
}
