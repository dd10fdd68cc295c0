import { LIMITS } from "../../schemas/primitives/limits.ts";
import { type PullRequest, PullResult } from "../../schemas/protocol/sync.ts";
import type { Address } from "../control-plane/client.ts";
import { messageOf, type Platform } from "../platform/platform.ts";
import type { Converger } from "../tasks/converger.ts";
import { sendResult } from "./results.ts";

/** Pulls a tag, and tells the control plane the digest. */
export async function answerPull(
  env: Platform,
  converger: Converger,
  address: () => Address,
  { id, image }: PullRequest,
  signal: AbortSignal,
): Promise<void> {
  await sendResult(env, address, { route: `pulls/${id}`, body: await pull(converger, image, signal) }, signal);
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
