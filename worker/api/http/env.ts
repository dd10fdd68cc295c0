import type { Keyring, Secrets } from "../../keys/keyring.ts";
import type { Caller, ObjectBindings } from "../../objects/index.ts";
import type { DiskBinding } from "./disk.ts";

export interface Env {
  Bindings: ObjectBindings & Secrets & DiskBinding;
  Variables: {
    keyring: Keyring;
    caller: Caller;
    /** Of the key that signed the token. */
    keyId: string;
  };
}
