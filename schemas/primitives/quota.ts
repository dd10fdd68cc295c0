// The daily quotas of Cloudflare's free plan, which all of an account's Workers share.

export const DAY_MS = 86_400_000;

/** Every quota starts afresh at midnight UTC. */
export const secondsUntilReset = (now: number) => Math.ceil((DAY_MS - (now % DAY_MS)) / 1_000);

/** It doesn't change as the day goes on, so that an agent logs it once. */
export const quotaSpent = (what: string) =>
  `the account has used up today's ${what} on Cloudflare's free plan: ` +
  "wait for the reset at midnight UTC, or move to the Workers Paid plan";

/** Cloudflare gives programs a line of text, and browsers a page. */
const ERROR_1027 = /\berror(?: code:)? 1027\b|(?:error-code">|error_code": ?)1027\b/i;

/** What to say of an answer that isn't Muster's, if it is Cloudflare's refusal to run the Worker any more today. */
export const explainQuotaPage = (status: number, text: string) =>
  status >= 400 && ERROR_1027.test(text) ? quotaSpent("Worker requests (error 1027)") : undefined;
