import { spawn } from "node:child_process";
import type { Socket } from "node:net";

/**
 * Runs `command` if this process ends without calling the returned function, even by SIGKILL.
 * A shell waits on a pipe that only this process holds, and the kernel closes it whatever happens.
 */
export function ifAbandoned(command: string[]): () => void {
  const watchdog = spawn("/bin/sh", ["-c", 'read -r _ || "$@"', "muster-watchdog", ...command], {
    stdio: ["pipe", "ignore", "ignore"],
    detached: true,
  });
  watchdog.unref();
  (watchdog.stdin as Socket).unref().on("error", () => {});
  return () => watchdog.stdin.end("\n");
}
