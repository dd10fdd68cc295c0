import { createPublicKey, KeyObject } from "node:crypto";
import { AcmeAccount, type AcmeClient, type AcmeOrder, type AcmeOrderStatus } from "@fishballpkg/acme";
import { importKeyPairFromPemPrivateKey } from "@fishballpkg/acme/CryptoKeyUtils";
import type { AcmeSettings } from "../../schemas/protocol/ingress.ts";
import { CaRefusal, connectToCa } from "./acme-client.ts";

const POLL = { interval: 1_000, timeout: 75_000 };

// The library needs this of Node 21.
if (!("transfer" in ArrayBuffer.prototype)) {
  Object.defineProperty(ArrayBuffer.prototype, "transfer", {
    value(this: ArrayBuffer, length = this.byteLength) {
      const copy = new Uint8Array(length);
      copy.set(new Uint8Array(this).subarray(0, length));
      return copy.buffer;
    },
  });
}

interface Request extends AcmeSettings {
  host: string;
  accountKey: string;
  /** From here on, a failure may count against the CA's limits. */
  onOrder(): void;
}

/** The same call makes the key's account, or finds it. */
async function accountOf(client: AcmeClient, { accountKey, email }: Request): Promise<AcmeAccount> {
  const keyPair = await importKeyPairFromPemPrivateKey(accountKey);
  const contact = email ? [`mailto:${email}`] : [];
  const response = await client.jwsFetch(client.directory.newAccount, {
    privateKey: keyPair.privateKey,
    protected: { jwk: createPublicKey(accountKey).export({ format: "jwk" }) },
    payload: { termsOfServiceAgreed: true, contact },
  });
  const account = new AcmeAccount({ client, keyPair, url: response.headers.get("location") ?? "" });
  const known = (await response.json()) as { contact?: string[] };
  // Let's Encrypt keeps none.
  if (known.contact?.length && known.contact.join() !== contact.join())
    await account.update({ emails: email ? [email] : [] });
  return account;
}

/** The CA's reason for a failed validation is with the challenge. */
async function waitUntil(order: AcmeOrder, pollUntil: AcmeOrderStatus): Promise<void> {
  try {
    await order.pollStatus({ ...POLL, pollUntil });
  } catch (error) {
    if (error instanceof CaRefusal) throw error;
    const { challenges = [] } = (await order.authorizations[0]?.fetch()) ?? {};
    const detail = (challenges as { error?: { detail?: string } }[]).find((one) => one.error)?.error?.detail;
    throw new CaRefusal(detail ?? `the order is ${(await order.fetch()).status}, and didn't become ${pollUntil}`);
  }
}

/** Resolves with a new chain and its key, as PEM. Every proxy already answers the challenge, whatever its token. */
export async function obtainCertificate(request: Request, signal: AbortSignal): Promise<string> {
  const account = await accountOf(await connectToCa(request, signal), request);
  request.onOrder();
  const order = await account.createOrder({ domains: [request.host] });
  for (const authorization of order.authorizations) {
    if ((await authorization.fetch()).status !== "pending") continue;
    const challenge = authorization.findChallenge("http-01");
    if (!challenge) throw new CaRefusal("it offers no HTTP-01 challenge");
    // An agent that restarted may be going on with its own order.
    if ((await challenge.fetch()).status === "pending") await challenge.submit();
  }
  await waitUntil(order, "ready");
  const { privateKey } = await order.finalize();
  await waitUntil(order, "valid");
  return `${await order.getCertificate()}\n${KeyObject.from(privateKey).export({ type: "pkcs8", format: "pem" })}`;
}
