import { LIMITS } from "../../schemas/primitives/limits.ts";
import { PullReceipt, type PullRequest, PullResult } from "../../schemas/protocol/sync.ts";
import { type Address, call } from "../control-plane/client.ts";
import { backoffMs, sleep } from "../platform/backoff.ts";
import { messageOf, type Platform } from "../platform/platform.ts";
import type { Converger } from "../tasks/converger.ts";

const TIMEOUT_MS = 10_000;
const FIRST_PAUSE_MS = 100;
const MAX_PAUSE_MS = 5_000;

/** Pulls a tag, and tells the control plane the digest. */
export async function answerPull(
  env: Platform,
  converger: Converger,
  address: () => Address,
  { id, image }: PullRequest,
  signal: AbortSignal,
): Promise<void> {
  const body = await pull(converger, image, signal);
  const request = { route: `pulls/${id}`, body, answer: PullReceipt, timeoutMs: TIMEOUT_MS };
  for (let tries = 1; !signal.aborted; tries++) {
    const reply = await call(env.transport, address(), request);
    if (reply.ok) return;
    await sleep(env.clock, (reply.waitMs ?? 0) + backoffMs(tries, FIRST_PAUSE_MS, MAX_PAUSE_MS), signal);
  }
}

async function pull({ observers, inputs }: Converger, image: string, signal: AbortSignal): Promise<PullResult> {
  const runtime = observers.find(({ runtime }) => runtime.resolve)?.runtime;
  try {
    const found = await runtime?.resolve?.(image, inputs.credentialsFor(image), signal);
    return PullResult.safeParse(found).data ?? { error: "the engine gave no digest for it" };
  } catch (error) {
    return { error: messageOf(error).slice(0, LIMITS.reasonLength) };
  }
}
