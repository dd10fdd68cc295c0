import type { Keyring, Secrets } from "../../keys/keyring.ts";
import type { Caller, ObjectBindings } from "../../objects/index.ts";

export interface Env {
  Bindings: ObjectBindings & Secrets;
  Variables: {
    keyring: Keyring;
    caller: Caller;
    /** Of the key that signed the token. */
    keyId: string;
  };
}
