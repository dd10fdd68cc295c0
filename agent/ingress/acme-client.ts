// The library's client calls the global fetch, which takes no proxy or private root, and it drops the CA's reasons.
// So this one stands in for it. Accounts, orders and challenges make all their calls through `jwsFetch`.
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { request } from "node:https";
import { AcmeClient, type AcmeDirectory } from "@fishballpkg/acme";
import { FlattenedSign } from "jose/jws/flattened/sign";
import { userAgent } from "../../schemas/primitives/version.ts";
import type { AcmeSettings } from "../../schemas/protocol/ingress.ts";
import { explainFailure } from "../host/connection-errors.ts";
import { proxyFor } from "../host/proxy.ts";
import { retryAfterMsOf } from "../host/retry-after.ts";

const TIMEOUT_MS = 30_000;
const MAX_ANSWER_BYTES = 262_144;
const NONCE_TRIES = 10;

/** The CA has said no. */
export class CaRefusal extends Error {
  constructor(
    detail: string,
    readonly retryAfterMs?: number,
  ) {
    super(`the CA refused: ${detail}`);
  }
}

type Settings = Pick<AcmeSettings, "directory" | "ca">;

async function send({ directory, ca }: Settings, url: string, signal: AbortSignal, method = "GET", body?: string) {
  const { origin } = new URL(directory);
  if (!URL.canParse(url) || new URL(url).origin !== origin)
    throw new Error(`the CA at ${origin} names a URL elsewhere, which isn't called`);
  const headers = { "user-agent": userAgent("agent"), ...(body && { "content-type": "application/jose+json" }) };
  const agent = (await proxyFor(url)) ?? false;
  const outgoing = request(url, { method, headers, agent, ca, signal, timeout: TIMEOUT_MS }).end(body);
  outgoing.on("timeout", () => outgoing.destroy(new Error("it didn't answer in time")));
  try {
    const [response] = (await once(
      outgoing.on("error", () => {}),
      "response",
    )) as [IncomingMessage];
    let text = "";
    for await (const chunk of response.setEncoding("utf8")) {
      text += chunk;
      if (text.length > MAX_ANSWER_BYTES) throw new Error(`its answer is over ${MAX_ANSWER_BYTES} bytes`);
    }
    return { status: response.statusCode ?? 0, headers: response.headers, text };
  } catch (error) {
    const isUntrusted = /CERT|_SIGNATURE|_ISSUER/.test((error as NodeJS.ErrnoException).code ?? "");
    const why = isUntrusted
      ? `${(error as Error).message}; --acme-ca names a private CA's root`
      : explainFailure(error);
    throw new Error(`the CA at ${origin} can't be reached: ${why}`);
  }
}

function jsonIn<T>(text: string): Partial<T> {
  try {
    return JSON.parse(text) ?? {};
  } catch {
    return {};
  }
}

/** It calls no host but the directory's. */
export async function connectToCa(settings: Settings, signal: AbortSignal): Promise<AcmeClient> {
  const listing = await send(settings, settings.directory, signal);
  const directory = jsonIn<AcmeDirectory>(listing.text);
  const { newNonce } = directory;
  if (!newNonce) throw new Error(`${settings.directory} answered HTTP ${listing.status}, with no ACME directory`);
  let nextNonce: string | undefined;

  const jwsFetch: AcmeClient["jwsFetch"] = async (url, { privateKey, protected: header, payload }) => {
    for (let tries = 1; ; tries++) {
      const nonce = nextNonce ?? (await send(settings, newNonce, signal, "HEAD")).headers["replay-nonce"];
      nextNonce = undefined;
      const jws = await new FlattenedSign(Buffer.from(JSON.stringify(payload) ?? ""))
        .setProtectedHeader({ alg: "ES256", nonce, url, ...header })
        .sign(privateKey);
      const { status, headers, text } = await send(settings, url, signal, "POST", JSON.stringify(jws));
      nextNonce = headers["replay-nonce"]?.toString();
      if (status < 300) return new Response(text, { headers: headers.location ? { location: headers.location } : {} });
      const { type, detail = `it answered HTTP ${status}` } = jsonIn<{ type: string; detail: string }>(text);
      if (type !== "urn:ietf:params:acme:error:badNonce" || tries === NONCE_TRIES)
        throw new CaRefusal(detail, retryAfterMsOf(headers));
    }
  };
  return Object.assign(Object.create(AcmeClient.prototype), { directory, jwsFetch });
}
