import type { IncomingHttpHeaders } from "node:http";

/** The header gives seconds, or a date, which is by its sender's clock. */
export function retryAfterMsOf({ "retry-after": text = "", date = "" }: IncomingHttpHeaders): number | undefined {
  const delayMs = /^\d+$/.test(text) ? Number(text) * 1_000 : Date.parse(text) - (Date.parse(date) || Date.now());
  return delayMs > 0 ? delayMs : undefined;
}
