import { createHash } from "node:crypto";
import { VERSION } from "../../schemas/primitives/version.ts";
import type { HostFacts, Report } from "../../schemas/protocol/sync.ts";
import { FEATURES } from "../../schemas/protocol/template.ts";
import type { Platform } from "../platform/platform.ts";
import type { Converger } from "../tasks/converger.ts";

export interface HashedReport {
  report: Report;
  hash: string;
}

/** Returns a function that gives the node's report as it is now, or undefined while there is none yet. */
export function reporter(
  env: Platform,
  converger: Converger,
  settings: Pick<HostFacts, "labels" | "refusesSessions">,
): () => HashedReport | undefined {
  let last: (HashedReport & { text: string }) | undefined;
  return () => {
    const seen = converger.report();
    const { network } = converger;
    if (!seen || network?.isKnown === false) return undefined;
    const { runtimes, ...held } = seen;
    const host = { agentVersion: VERSION, features: FEATURES, ...env.describeHost(), ...settings, runtimes };
    const report = { host: { ...host, mesh: network?.facts }, ...held };
    const text = JSON.stringify(report);
    if (text !== last?.text)
      last = { report, text, hash: createHash("sha256").update(text).digest("hex").slice(0, 24) };
    return last;
  };
}
