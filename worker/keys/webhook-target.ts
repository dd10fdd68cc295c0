import type { Keyring } from "./keyring.ts";
import { seal, unseal } from "./seal.ts";

const SECRET_PREFIX = "whsec_";

export interface WebhookTarget {
  url: string;
  secret: string;
}

const toBase64 = (bytes: Uint8Array) => btoa(String.fromCharCode(...bytes));

export const newWebhookSecret = () => SECRET_PREFIX + toBase64(crypto.getRandomValues(new Uint8Array(32)));

export const sealTarget = (keyring: Keyring, name: string, target: WebhookTarget) =>
  seal(keyring, `webhook ${name}`, JSON.stringify(target));

export const unsealTarget = async (keyring: Keyring, name: string, sealed: string): Promise<WebhookTarget> =>
  JSON.parse(await unseal(keyring, `webhook ${name}`, sealed));

/** The headers of the Standard Webhooks specification, so that receivers can use its libraries. */
export async function signatureHeaders(secret: string, id: string, body: string, nowMs: number) {
  const timestamp = String(Math.floor(nowMs / 1_000));
  const bytes = Uint8Array.from(atob(secret.slice(SECRET_PREFIX.length)), (character) => character.charCodeAt(0));
  const key = await crypto.subtle.importKey("raw", bytes, { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const signature = await crypto.subtle.sign("HMAC", key, new TextEncoder().encode(`${id}.${timestamp}.${body}`));
  return {
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${toBase64(new Uint8Array(signature))}`,
  };
}
