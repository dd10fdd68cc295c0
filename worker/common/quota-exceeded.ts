import { quotaSpent } from "../../schemas/primitives/quota.ts";
import { RequestError } from "./request-error.ts";

/** Such as "volume of requests", "duration", "rows read" and "rows written". Only the text tells these errors apart. */
const EXCEEDED = /Exceeded allowed (?:volume of )?([\w -]{1,60}?) in Durable Objects free tier/i;

/** The refusal for an error that a call to an object or its storage threw, if a spent quota caused it. */
export function quotaExceeded(error: unknown): RequestError | undefined {
  const what = error instanceof Error ? EXCEEDED.exec(error.message)?.[1] : undefined;
  return what === undefined ? undefined : new RequestError("quota_exceeded", quotaSpent(`Durable Object ${what}`));
}
