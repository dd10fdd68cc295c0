import type { Keyring, Secrets } from "../keys/keyring.ts";
import type { Caller, ObjectBindings } from "../objects/index.ts";

export interface Env {
  Bindings: ObjectBindings & Secrets;
  Variables: {
    keyring: Keyring;
    caller: Caller;
    /** The token was signed with a key that is no longer the first. */
    signedWithOldKey: boolean;
  };
}
