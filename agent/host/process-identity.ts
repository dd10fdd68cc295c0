// A pid alone names no process for long: it is reused, and counted afresh at each boot.
// Boot id, pid and start time together name one for ever.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";

const hasProcFs = process.platform === "linux";

let cachedBootId: string | undefined;

/** Differs between two boots of a host, and between two hosts. */
export function bootId(): string {
  cachedBootId ??= hasProcFs
    ? readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim()
    : output("/usr/sbin/sysctl", "-n", process.platform === "darwin" ? "kern.bootsessionuuid" : "kern.boottime");
  return cachedBootId;
}

/**
 * When a process started, as text that is only good for comparing; `undefined` once it has ended,
 * reaped or not. Throws when it can't tell, since a wrong "ended" would start a second copy.
 */
export function startTimeOf(pid: number): string | undefined {
  if (!Number.isSafeInteger(pid) || pid <= 0) return undefined;
  const [state, startTime] = hasProcFs ? fromProcFs(pid) : fromPs(pid);
  return state === "Z" || state === "X" ? undefined : startTime;
}

type Status = [state?: string | undefined, startTime?: string | undefined];

/** Those of proc(5), from the third on. The second, the program's name, may hold spaces and parentheses. */
export const statFields = (stat: string) => stat.slice(stat.lastIndexOf(")") + 2).split(" ");

function fromProcFs(pid: number): Status {
  try {
    const fields = statFields(readFileSync(`/proc/${pid}/stat`, "latin1"));
    return [fields[0], fields[19]];
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ENOENT" || code === "ESRCH") return [];
    throw error;
  }
}

function fromPs(pid: number): Status {
  try {
    const [state = "", ...startTime] = output("/bin/ps", "-o", "state=", "-o", "lstart=", "-p", `${pid}`).split(/\s+/);
    return [state[0], startTime.join(" ")];
  } catch (error) {
    if ((error as { status?: number }).status === 1) return [];
    throw error;
  }
}

function output(program: string, ...args: string[]): string {
  const env = { LC_ALL: "C", TZ: "UTC" };
  return execFileSync(program, args, { env, encoding: "utf8", stdio: ["ignore", "pipe", "ignore"] }).trim();
}
