// Miniflare neither shows its workerd process, nor notices it die, nor ends it when killed. This does all three.
import type { ChildProcess } from "node:child_process";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import { ifAbandoned } from "../system/watchdog.ts";

export interface WorkerdWatch {
  /** Says how workerd ended, whenever it does. */
  ended: Promise<string>;
  /** Stops looking for a workerd that hasn't appeared. */
  cancel(): void;
}

/** Ties the life of the next workerd that this process spawns to its own. */
export function watchNextWorkerd(): WorkerdWatch {
  let onEnd: (how: string) => void;
  const ended = new Promise<string>((resolve) => {
    onEnd = resolve;
  });

  function onChild(message: unknown) {
    // The channel announces a child before it has a pid or arguments.
    const child = (message as { process: ChildProcess }).process;
    child.once("spawn", () => {
      if (child.spawnargs[1] !== "serve") return;
      cancel();
      const standDown = ifAbandoned(["kill", "-KILL", `${child.pid}`]);
      child.once("exit", (code, signal) => {
        standDown();
        onEnd(signal ?? `exit status ${code}`);
      });
    });
  }

  const cancel = () => void unsubscribe("child_process", onChild);
  subscribe("child_process", onChild);
  return { ended, cancel };
}
