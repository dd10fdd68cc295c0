import * as z from "zod";
import { call, isMembershipEnded } from "../control-plane/client.ts";
import type { Platform } from "../platform/platform.ts";
import type { Identity, StateFiles } from "../storage/state-files.ts";

const LEAVE_TIMEOUT_MS = 10_000;
const STOPPED_TIMEOUT_MS = 2_000;

/** Tells the control plane that the node leaves. Throws unless the node is now known not to be a member. */
export async function announceLeaving(
  { transport }: Platform,
  stateFiles: StateFiles,
  identity: Identity,
): Promise<void> {
  const request = { route: "leave", body: {}, answer: z.undefined(), timeoutMs: LEAVE_TIMEOUT_MS };
  const reply = await call(transport, identity, request);
  if (!reply.ok && !isMembershipEnded(reply) && reply.code !== "node_unknown") throw new Error(reply.message);
  stateFiles.write("dismissal", { nodeId: identity.nodeId, ending: "left" });
}

/** Tells it that the tasks are gone, so that their replacements needn't wait for leases. If this fails, they wait. */
export async function announceStopped({ transport }: Platform, identity: Identity): Promise<void> {
  const request = { route: "leave?stopped=true", body: {}, answer: z.undefined(), timeoutMs: STOPPED_TIMEOUT_MS };
  await call(transport, identity, { ...request, newConnection: true });
}
