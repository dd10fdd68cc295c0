import { JoinAnswer } from "../../schemas/protocol/sync.ts";
import { type Address, call, isMembershipEnded, type Reply } from "../control-plane/client.ts";
import { backoffMs, sleep } from "../platform/backoff.ts";
import type { Platform } from "../platform/platform.ts";
import type { Identity, StateFiles } from "../storage/state-files.ts";

const TIMEOUT_MS = 5_000;

/** Asks once to join. The caller completes the join, if it wants the identity. */
export async function requestJoin(
  env: Platform,
  stateFiles: StateFiles,
  address: Address,
  name: string,
): Promise<Reply<Identity>> {
  // Saved first: if the answer is lost, asking again with the same key gets the same node.
  const joining = stateFiles.read("joining") ?? { joinKey: env.randomId() };
  if (!stateFiles.write("joining", joining)) {
    return { ok: false, message: "the agent can't write to its data folder", definite: true };
  }
  const request = { route: "join", body: { name, ...joining }, answer: JoinAnswer, timeoutMs: TIMEOUT_MS };
  const reply = await call(env.transport, address, request);
  if (!reply.ok && isMembershipEnded(reply)) stateFiles.remove("joining");
  if (!reply.ok) return reply;
  return { ok: true, value: { url: address.url, cluster: address.cluster, name, ...reply.value, sessions: [] } };
}

/** Keeps asking while the control plane is away. Throws when it refuses; undefined when aborted. */
export async function join(env: Platform, stateFiles: StateFiles, address: Address, name: string, signal: AbortSignal) {
  let lastMessage: string | undefined;
  for (let failures = 1; !signal.aborted; failures++) {
    const reply = await requestJoin(env, stateFiles, address, name);
    if (reply.ok) {
      stateFiles.removeWork();
      stateFiles.remove("dismissal");
      stateFiles.completeJoin(reply.value);
      env.log("info", `joined cluster ${address.cluster} as node ${name}`);
      return reply.value;
    }
    if (reply.definite) throw new Error(`can't join: ${reply.message}`);
    if (reply.message !== lastMessage) env.log("warn", `can't join yet, and will keep trying: ${reply.message}`);
    lastMessage = reply.message;
    await sleep(env.clock, (reply.waitMs ?? 0) + backoffMs(failures, 100, 3_000) * (1 - env.random() / 2), signal);
  }
  return undefined;
}
