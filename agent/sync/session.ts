import { MAX_PREVIOUS_SESSIONS, type SyncRequest } from "../../schemas/protocol/sync.ts";
import type { Platform } from "../platform/platform.ts";
import type { Identity, StateFiles } from "../storage/state-files.ts";

/** One run of the agent under one identity. It lets the control plane tell a restart from a clone. */
export class Session {
  readonly #id: string;
  readonly #bootId: string;
  readonly #stateFiles: StateFiles;
  readonly #unsaved: true | undefined;
  #identity: Identity;
  #previous: string[] | undefined;
  #sequence = 0;

  constructor(env: Platform, stateFiles: StateFiles, identity: Identity) {
    this.#id = env.randomId();
    this.#bootId = env.clock.bootId;
    this.#stateFiles = stateFiles;
    // Any session since the last accepted one may have been accepted too, with the answer lost.
    const [accepted, ...tried] = identity.sessions;
    this.#previous = accepted === undefined ? [] : [accepted, ...tried.slice(1 - MAX_PREVIOUS_SESSIONS)];
    this.#identity = { ...identity, sessions: [...this.#previous, this.#id] };
    this.#unsaved = !stateFiles.saveIdentity(this.#identity) || undefined;
  }

  get identity(): Identity {
    return this.#identity;
  }

  nextRequest(): Pick<SyncRequest, "session" | "previousSessions" | "unsaved" | "bootId" | "sequence"> {
    return {
      session: this.#id,
      previousSessions: this.#previous,
      unsaved: this.#unsaved,
      bootId: this.#bootId,
      sequence: ++this.#sequence,
    };
  }

  /** From here on it names no earlier session, so it can never take the node back from a clone. */
  accepted(token = this.#identity.token): void {
    if (this.#previous === undefined && token === this.#identity.token) return;
    this.#previous = undefined;
    this.#identity = { ...this.#identity, token, sessions: [this.#id] };
    this.#stateFiles.saveIdentity(this.#identity);
  }
}
