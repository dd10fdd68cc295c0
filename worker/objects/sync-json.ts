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

/** A value that can't be opened is left out: its task waits, and all else on the node goes on. */
async function openSection(keyring: Keyring, { hash, blobs }: SealedSection) {
  const section: NonNullable<SyncAnswer["secrets"]> = { hash, values: {}, registries: {} };
  for (const { id, label, sealed } of blobs) {
    try {
      const text = await unseal(keyring, label, sealed);
      const [kind, name = ""] = label.split(" ");
      if (kind === "registry") section.registries[name] = JSON.parse(text);
      else section.values[id] = text;
    } catch (error) {
      log("error", `can't decrypt ${label}`, { error: (error as Error).message });
    }
  }
  return section;
}

/** The body that an agent gets, with its values decrypted. It may run to megabytes, so the object makes it. */
export async function syncJson(
  { secrets, configs, ...rest }: SealedAnswer,
  options: SyncJsonOptions,
): Promise<SyncJson> {
  const keyring = await keyringOf(options.secrets);
  const text = JSON.stringify({
    ...rest,
    secrets: secrets && (await openSection(keyring, secrets)),
    configs: configs && { hash: configs.hash, values: (await openSection(keyring, configs)).values },
    ...options.fields,
  } satisfies SyncAnswer);
  return text.length < STREAM_FROM_LENGTH ? text : (new Response(text).body ?? text);
}
