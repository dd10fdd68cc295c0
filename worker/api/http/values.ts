import type { SyncAnswer } from "../../../schemas/protocol/sync.ts";
import { log } from "../../common/log.ts";
import type { Keyring } from "../../keys/keyring.ts";
import { fingerprints, seal, unseal } from "../../keys/seal.ts";
import type { Input, SealedAnswer } from "../../objects/index.ts";

type SealedValue = Input<"saveValue">;

export async function sealValue(
  keyring: Keyring,
  kind: SealedValue["kind"],
  name: string,
  text: string,
): Promise<SealedValue> {
  const label = `${kind} ${name}`;
  return {
    kind,
    name,
    sealed: await seal(keyring, label, text),
    fingerprints: await fingerprints(keyring, label, text),
  };
}

/** A value that can't be opened is left out: its task waits, and all else on the node goes on. */
async function openSection(keyring: Keyring, { hash, blobs }: NonNullable<SealedAnswer["secrets"]>) {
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

export async function openAnswer(keyring: Keyring, { secrets, configs, ...answer }: SealedAnswer): Promise<SyncAnswer> {
  return {
    ...answer,
    secrets: secrets && (await openSection(keyring, secrets)),
    configs: configs && { hash: configs.hash, values: (await openSection(keyring, configs)).values },
  };
}
