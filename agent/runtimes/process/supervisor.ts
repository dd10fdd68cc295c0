// Only a parent learns an exit code, and the agent may be gone by then. So each program's parent is
// a small shell, which leads the task's process group and outlives any agent.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { constants } from "node:os";
import type { Duplex } from "node:stream";
import type { Program } from "./program.ts";

const STOP_SIGNALS = ["HUP", "INT", "QUIT", "ABRT", "USR1", "USR2", "PIPE", "ALRM", "TERM", "PWR"];

// Descriptor 3 is the exit file, and 4 a line to the agent. A user's text is never part of the script.
const script = (prefix: string) =>
  [
    `trap : ${STOP_SIGNALS.filter((name) => `SIG${name}` in constants.signals).join(" ")}`,
    "read -r _ <&4 || exit",
    `(echo >&4; exec ${prefix}"$@" 3>&- 4>&-)`,
    "echo $? >&3",
    "kill -s KILL 0",
  ].join("; ");

export interface Supervisor {
  pid: number;
  /** Lets the program start. If the agent cancels or dies first it never does, so none runs unrecorded. */
  release(): Promise<void>;
  cancel(): void;
}

export async function spawnSupervisor(
  { command, env, ...options }: Program,
  files: { stdout: number; stderr: number; exit: number },
  onExit: () => void,
): Promise<Supervisor> {
  const { shellEnv, prefix } = throughShell(env);
  const shell = spawn("/bin/sh", ["-c", script(prefix), "muster-task", ...command], {
    ...options,
    env: shellEnv,
    detached: true,
    stdio: ["ignore", files.stdout, files.stderr, files.exit, "pipe"],
  });
  await once(shell, "spawn");
  shell.once("exit", onExit).unref();

  const line = shell.stdio[4] as Duplex;
  // A shell that was killed breaks the line. That shows as the task's exit, like any other.
  line.on("error", () => undefined);
  const answered = new Promise((resolve) => line.once("data", resolve).once("close", resolve));
  return {
    pid: shell.pid as number,
    async release() {
      line.write("\n");
      // Once the fork has answered, a signal to the group reaches the program.
      await answered;
      line.destroy();
    },
    cancel: () => line.destroy(),
  };
}

/** A shell drops variables with names such as `a.b`. Those pass under an alias, and `env` restores them. */
function throughShell(env: Record<string, string>) {
  const shellEnv: Record<string, string> = {};
  const aliases: string[] = [];
  for (const [name, value] of Object.entries(env)) {
    if (/^[a-z_]\w*$/i.test(name)) {
      shellEnv[name] = value;
    } else {
      const alias = `MUSTER_ALIAS_${aliases.length}`;
      shellEnv[alias] = `${name}=${value}`;
      aliases.push(alias);
    }
  }
  const restore = [...aliases.map((alias) => `-u ${alias}`), "--", ...aliases.map((alias) => `"$${alias}"`)];
  return { shellEnv, prefix: aliases.length > 0 ? `/usr/bin/env ${restore.join(" ")} ` : "" };
}
