import { calculateJwkThumbprint } from "jose/jwk/thumbprint";
import { exportPKCS8 } from "jose/key/export";
import { generateKeyPair } from "jose/key/generate/keypair";
import { ACCOUNT_LABEL } from "../../schemas/primitives/proxy.ts";
import type { Keyring } from "./keyring.ts";
import { seal } from "./seal.ts";

/** An ACME account is its key. The CA first hears of it with an order. */
export async function newAcmeAccount(keyring: Keyring): Promise<{ sealed: string; thumbprint: string }> {
  const { privateKey, publicKey } = await generateKeyPair("ES256", { extractable: true });
  return {
    sealed: await seal(keyring, ACCOUNT_LABEL, await exportPKCS8(privateKey)),
    thumbprint: await calculateJwkThumbprint(publicKey),
  };
}
