import type { Caller, ObjectBindings } from "../objects/index.ts";
import type { Keyring } from "./keyring.ts";

export interface Bindings extends ObjectBindings {
  MUSTER_ADMIN_TOKEN?: string;
  MUSTER_KEY?: string;
}

export interface Env {
  Bindings: Bindings;
  Variables: {
    keyring: Keyring;
    caller: Caller;
    /** The token was signed with a key that is no longer the first. */
    signedWithOldKey: boolean;
  };
}
