import { decode, encode } from "jose/base64url";
import { RequestError } from "../common/request-error.ts";
import type { Keyring } from "./keyring.ts";

const NONCE_BYTES = 12;

const gcm = (iv: Uint8Array, label: string) => ({
  name: "AES-GCM",
  iv,
  additionalData: new TextEncoder().encode(label),
});

/**
 * Encrypts to `v1.KEY-ID.NONCE.CIPHERTEXT`, with AES-256-GCM.
 * @param label What this is, such as `secret db-password`. It opens only under the same label.
 */
export async function seal({ keys: [key] }: Keyring, label: string, text: string): Promise<string> {
  const nonce = crypto.getRandomValues(new Uint8Array(NONCE_BYTES));
  const ciphertext = await crypto.subtle.encrypt(gcm(nonce, label), key.encryption, new TextEncoder().encode(text));
  return ["v1", key.id, encode(nonce), encode(new Uint8Array(ciphertext))].join(".");
}

export async function unseal({ keys }: Keyring, label: string, sealed: string): Promise<string> {
  const [, keyId, nonce = "", ciphertext = ""] = sealed.split(".");
  const key = keys.find(({ id }) => id === keyId);
  if (!key)
    throw new RequestError("not_configured", `${label} needs the key with id ${keyId}: put that back in MUSTER_KEY`);
  return new TextDecoder().decode(
    await crypto.subtle.decrypt(gcm(decode(nonce), label), key.encryption, decode(ciphertext)),
  );
}

/** Keyed hashes, one for each key: they show that two texts are equal, and can't be used to guess either. */
export function fingerprints({ keys }: Keyring, label: string, text: string): Promise<string[]> {
  const bytes = new TextEncoder().encode(`${label}\0${text}`);
  return Promise.all(
    keys.map(async (key) => encode(new Uint8Array(await crypto.subtle.sign("HMAC", key.fingerprinting, bytes)))),
  );
}
