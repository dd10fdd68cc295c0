import { LIMITS } from "../../schemas/primitives/limits.ts";
import { printable } from "../../schemas/primitives/printable.ts";
import type { Order, OrderResult } from "../../schemas/protocol/ingress.ts";
import { messageOf } from "../platform/platform.ts";
import { obtainCertificate } from "./acme.ts";
import { CaRefusal } from "./acme-client.ts";
import { readCertificate } from "./certificate.ts";
import { whyMisdirected } from "./self-check.ts";

const TIMEOUT_MS = 180_000;

const shortened = (reason: string) => printable(reason).slice(0, LIMITS.reasonLength);

/** Gets a host's certificate, or says why not. */
export async function fulfil({ host, acme, insist, secret }: Order, aborted: AbortSignal): Promise<OrderResult> {
  const signal = AbortSignal.any([aborted, AbortSignal.timeout(TIMEOUT_MS)]);
  let misdirected: string | undefined;
  let hasOrdered = false;
  try {
    if (secret === undefined) throw new Error("the control plane can't decrypt its key: see MUSTER_KEY");
    if (!acme) return { certificate: readCertificate(Buffer.from(secret, "base64"), host) };
    const why = await whyMisdirected(host, acme.thumbprint, signal);
    misdirected = why && shortened(why);
    if (misdirected && !insist) return { failure: { misdirected } };
    const onOrder = () => {
      hasOrdered = true;
    };
    const pem = await obtainCertificate({ ...acme, host, accountKey: secret, onOrder }, signal);
    return { certificate: readCertificate(Buffer.from(pem), host) };
  } catch (error) {
    const reason = shortened(messageOf(error));
    if (error instanceof CaRefusal)
      return { failure: { misdirected, refusal: reason, retryAfterMs: error.retryAfterMs } };
    return { failure: { misdirected, [hasOrdered ? "refusal" : "error"]: reason } };
  }
}
