import * as z from "zod";
import { parseDuration, toMs } from "./milliseconds.ts";

export { formatDuration, parseDuration, toMs } from "./milliseconds.ts";

export function duration(min: string, max: string) {
  return z.string().superRefine((text, context) => {
    const ms = parseDuration(text);
    if (ms === undefined) context.addIssue("must be a duration with a unit, such as 500ms, 10s or 1h30m");
    else if (ms < toMs(min) || ms > toMs(max)) context.addIssue(`must be between ${min} and ${max}`);
  });
}
