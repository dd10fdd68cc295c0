import { PullReceipt } from "../../schemas/protocol/sync.ts";
import { type Address, call } from "../control-plane/client.ts";
import { backoffMs, sleep } from "../platform/backoff.ts";
import type { Platform } from "../platform/platform.ts";

const TIMEOUT_MS = 10_000;
const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 5_000;

/** Tells the control plane how a request of the sync's has ended, for as long as that is listed. */
export async function sendResult(
  env: Platform,
  address: () => Address,
  result: { route: string; body: unknown },
  signal: AbortSignal,
): Promise<void> {
  for (let tries = 1; !signal.aborted; tries++) {
    const reply = await call(env.transport, address(), { ...result, answer: PullReceipt, timeoutMs: TIMEOUT_MS });
    if (reply.ok) return;
    await sleep(env.clock, (reply.waitMs ?? 0) + backoffMs(tries, FIRST_PAUSE_MS, MAX_PAUSE_MS), signal);
  }
}
