import type { Keyring } from "../../keys/keyring.ts";
import { fingerprints, seal } from "../../keys/seal.ts";
import type { Input } from "../../objects/index.ts";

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
