// A node whose proxy gets certificates from no CA at all.
import type { Behaviour } from "./fake-node.ts";

/** Nothing listens there, so no test can reach a real CA. */
export const NO_CA = "https://127.0.0.1:1/dir";

export const MISDIRECTED = "<b>wrong.example</b> leads to 192.0.2.9";

/** The order for `wrong.example` fails, that for `slow.example` never ends, and the rest succeed. */
export const PROXY_NODE: Behaviour = {
  host: { address: "192.0.2.1" },
  fulfil({ host }) {
    if (host === "slow.example") return undefined;
    if (host === "wrong.example") return { failure: { misdirected: MISDIRECTED } };
    return { certificate: { pem: "PEM", issuer: "Test CA", names: [], expiresAt: Date.now() + 90.5 * 86_400_000 } };
  },
};
