import * as z from "zod";
import { plainMessage, withoutLooserBounds } from "../primitives/bounds.ts";

export const ERROR_STATUS = {
  invalid_request: 400,
  unauthorized: 401,
  node_unknown: 401,
  forbidden: 403,
  not_found: 404,
  conflict: 409,
  stale_version: 409,
  name_taken: 409,
  session_conflict: 409,
  limit_reached: 409,
  node_removed: 410,
  node_left: 410,
  too_large: 413,
  overloaded: 429,
  quota_exceeded: 429,
  internal: 500,
  not_configured: 503,
  unavailable: 503,
} as const;
export type ErrorCode = keyof typeof ERROR_STATUS;

export const ErrorBody = z
  .object({
    error: z.object({
      code: z.string().describe(`More may be added. Today: ${Object.keys(ERROR_STATUS).join(", ")}`),
      message: z.string(),
    }),
  })
  .meta({ id: "Error" });
export type ErrorBody = z.infer<typeof ErrorBody>;

const MAX_ISSUES = 5;
const MAX_FIELD_LENGTH = 120;

function fieldName(path: readonly PropertyKey[]): string {
  const name = path.map((part) => (typeof part === "number" ? `[${part}]` : `.${String(part)}`)).join("");
  return name.replace(/^\./, "").slice(0, MAX_FIELD_LENGTH);
}

function describeIssue(issue: z.core.$ZodIssue): string[] {
  if (issue.code === "unrecognized_keys") {
    return issue.keys.map((key) => `${fieldName([...issue.path, key])}: unknown field`);
  }
  const cause = issue.code === "invalid_key" ? (issue.issues[0] ?? issue) : issue;
  const missing = cause.code === "invalid_type" && cause.message.endsWith("received undefined");
  const message = missing ? "is required" : plainMessage(cause);
  return [issue.path.length > 0 ? `${fieldName(issue.path)}: ${message}` : message];
}

/** One line that names each wrong field: `ports[0].target: is required; replicas: …`. */
export function describeIssues({ issues }: { issues: readonly z.core.$ZodIssue[] }): string {
  const lines = withoutLooserBounds(issues).flatMap(describeIssue);
  const more = lines.length > MAX_ISSUES ? [`and ${lines.length - MAX_ISSUES} more`] : [];
  return [...lines.slice(0, MAX_ISSUES), ...more].join("; ");
}
