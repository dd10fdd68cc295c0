import type { ProxyHost } from "../../agent/ingress/proxy-feed.ts";

const LIFETIME_MS = 90 * 86_400_000;

/** Stands in for a proxy and its CA, where only the control plane's work is measured. */
export const lightProxyHost: ProxyHost = {
  write() {},
  answerChallenges: async () => "http://127.0.0.1:1",
  fulfil: async ({ host }) => ({
    certificate: { pem: host.padEnd(3_000), issuer: "none", names: [host], expiresAt: Date.now() + LIFETIME_MS },
  }),
  close() {},
};
