import { DELIVERY_TIMEOUT_MS, type Delivery } from "../cluster/platform/platform.ts";
import { RequestError } from "../common/request-error.ts";
import { keyringOf, type Secrets } from "../keys/keyring.ts";
import { signatureHeaders, unsealTarget } from "../keys/webhook-target.ts";

/** Posts an alert. Resolves with what went wrong, in words that never hold the URL, or with undefined. */
export async function deliver(
  secrets: Secrets,
  { webhook, sealedTarget, id, body }: Delivery,
): Promise<string | undefined> {
  const signal = AbortSignal.timeout(DELIVERY_TIMEOUT_MS);
  try {
    const { url, secret } = await unsealTarget(await keyringOf(secrets), webhook, sealedTarget);
    const headers = { "content-type": "application/json", ...(await signatureHeaders(secret, id, body, Date.now())) };
    const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
    await response.body?.cancel();
    return response.ok ? undefined : `it answered HTTP ${response.status}`;
  } catch (error) {
    if (error instanceof RequestError) return error.message;
    return signal.aborted ? "it didn't answer in time" : "it couldn't be reached";
  }
}
