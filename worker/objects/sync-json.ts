import type { SyncAnswer } from "../../schemas/protocol/sync.ts";
import type { SealedAnswer, SealedSection } from "../cluster/dispatcher/sync-answer.ts";
import { log } from "../common/log.ts";
import { type Keyring, keyringOf, type Secrets } from "../keys/keyring.ts";
import { unseal } from "../keys/seal.ts";

/** What the Worker knows, and a sync's answer needs. */
export interface SyncJsonOptions {
  secrets: Secrets;
  fields: Pick<SyncAnswer, "token" | "seenFrom">;
}

export type SyncJson = string | ReadableStream;

/** The Worker passes a stream along without reading it. For a short text, a string is cheaper. */
const STREAM_FROM_LENGTH = 65_536;

/** What can't be opened is left out: whatever needs it waits, and all else on the node goes on. */
function open(keyring: Keyring, { label, sealed }: Pick<SealedSection["blobs"][number], "label" | "sealed">) {
  return unseal(keyring, label, sealed).catch((error: Error) => {
    log("error", `can't decrypt ${label}`, { error: error.message });
    return undefined;
  });
}

async function openSection(keyring: Keyring, { hash, blobs }: SealedSection) {
  const section: NonNullable<SyncAnswer["secrets"]> = { hash, values: {}, registries: {} };
  for (const blob of blobs) {
    const text = await open(keyring, blob);
    const [kind, name = ""] = blob.label.split(" ");
    if (text === undefined) continue;
    if (kind === "registry") section.registries[name] = JSON.parse(text);
    else section.values[blob.id] = text;
  }
  return section;
}

async function openCertificates(keyring: Keyring, section: NonNullable<SealedAnswer["certificates"]>) {
  const texts = await Promise.all(section.certificates.map((one) => open(keyring, one)));
  // A wildcard is stored once for each host that has it.
  return { ...section, certificates: [...new Set(texts.flatMap((text) => text ?? []))] };
}

async function openOrders(keyring: Keyring, { hash, requests }: NonNullable<SealedAnswer["orders"]>) {
  const opened = requests.map(async ({ secret, ...order }) => ({
    ...order,
    secret: secret && (await open(keyring, secret)),
  }));
  return { hash, requests: await Promise.all(opened) };
}

/** The body that an agent gets, with its values decrypted. It may run to megabytes, so the object makes it. */
export async function syncJson(
  { secrets, configs, certificates, orders, ...rest }: SealedAnswer,
  options: SyncJsonOptions,
): Promise<SyncJson> {
  const keyring = await keyringOf(options.secrets);
  const text = JSON.stringify({
    ...rest,
    secrets: secrets && (await openSection(keyring, secrets)),
    configs: configs && { hash: configs.hash, values: (await openSection(keyring, configs)).values },
    certificates: certificates && (await openCertificates(keyring, certificates)),
    orders: orders && (await openOrders(keyring, orders)),
    ...options.fields,
  } satisfies SyncAnswer);
  return text.length < STREAM_FROM_LENGTH ? text : (new Response(text).body ?? text);
}
