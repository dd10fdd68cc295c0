import type { Keyring, Secrets } from "../../keys/keyring.ts";
import type { Caller, DiskBinding, ObjectBindings } from "../../objects/index.ts";

export interface Env {
  Bindings: ObjectBindings & Secrets & DiskBinding;
  Variables: {
    keyring: Keyring;
    caller: Caller;
    /** Of the key that signed the token. */
    keyId: string;
    /** The route changes nothing, so its calls may be repeated. */
    isRead?: true;
  };
}
