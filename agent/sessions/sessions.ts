import type { SessionRequest } from "../../schemas/protocol/sync.ts";
import type { Address } from "../control-plane/client.ts";
import type { Platform } from "../platform/platform.ts";
import type { StateFiles } from "../storage/state-files.ts";
import type { Converger } from "../tasks/converger.ts";
import { OpenCommands } from "./open-commands.ts";

/** What a session may use of its node. */
export interface SessionContext {
  env: Platform;
  converger: Converger;
  commands: OpenCommands;
}

/** The node's part in sessions. */
export interface Sessions {
  /** The signal aborts when the control plane no longer lists the session. */
  attend(address: () => Address, request: SessionRequest, signal: AbortSignal): void;
  /** Resolves once those that were aborted have left nothing behind. */
  settled(): Promise<void>;
}

export function openSessions(env: Platform, converger: Converger, stateFiles: StateFiles): Sessions {
  const commands = new OpenCommands(env, converger, stateFiles);
  const underWay = new Set<Promise<void>>();
  return {
    attend(...session) {
      const work = import("./attend.ts").then(({ attend }) => attend({ env, converger, commands }, ...session));
      underWay.add(work);
      void work.finally(() => underWay.delete(work));
    },
    settled: async () => void (await Promise.all(underWay)),
  };
}
