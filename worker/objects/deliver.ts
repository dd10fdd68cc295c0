import { userAgent } from "../../schemas/primitives/version.ts";
import { DELIVERY_TIMEOUT_MS, type Delivery } from "../cluster/platform/platform.ts";
import { RequestError } from "../common/request-error.ts";
import { keyringOf, type Secrets } from "../keys/keyring.ts";
import { signatureHeaders, unsealTarget } from "../keys/webhook-target.ts";
import type { DiskBinding } from "./disk.ts";
import { whyUnreachable } from "./hosting.ts";

/** Posts an alert. Resolves with what went wrong, in words that never hold the URL, or with undefined. */
export async function deliver(
  env: Secrets & DiskBinding,
  { webhook, sealedTarget, id, body }: Delivery,
): Promise<string | undefined> {
  const signal = AbortSignal.timeout(DELIVERY_TIMEOUT_MS);
  let knownCause: string | undefined;
  try {
    const { url, secret } = await unsealTarget(await keyringOf(env), webhook, sealedTarget);
    knownCause = whyUnreachable(env, url);
    const headers = {
      "content-type": "application/json",
      "user-agent": userAgent("webhook"),
      ...(await signatureHeaders(secret, id, body, Date.now())),
    };
    const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
    await response.body?.cancel();
    return response.ok ? undefined : (knownCause ?? `it answered HTTP ${response.status}`);
  } catch (error) {
    if (error instanceof RequestError) return error.message;
    return knownCause ?? (signal.aborted ? "it didn't answer in time" : "it couldn't be reached");
  }
}
