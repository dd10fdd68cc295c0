import type { Labels } from "../../schemas/primitives/text.ts";
export interface AgentConfig {
  url: string;
  cluster: string;
  name: string;
  labels: Labels;
  /** Needed only until the node has joined. */
  joinToken?: string | undefined;
  refusesSessions?: boolean | undefined;
}

/** A signed token names its cluster. Reading that takes no key, and the control plane checks it. */
export function claimsOf(token: string | undefined): { cluster?: unknown; cid?: unknown } {
  try {
    return { ...JSON.parse(Buffer.from(token?.split(".")[1] ?? "", "base64url").toString()) };
  } catch {
    return {};
  }
}
