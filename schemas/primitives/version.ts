/** Equal to package.json's, which a test checks. */
export const VERSION = "0.2.0";

/** On a custom domain, Cloudflare's Browser Integrity Check may refuse a request that has none. */
export const userAgent = (part: "agent" | "cli" | "client" | "webhook") => `muster/${VERSION} (${part})`;
