import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { bootId, startTimeOf } from "../../host/process-identity.ts";

const POLL_MS = 20;
const KILL_MS = 30_000;
const TEARDOWN_MS = 500;

/** A process group, named by its leader. The pid is never 0 or 1, which `kill` would take for many. */
export const Group = z.object({ bootId: z.string(), pid: z.int32().min(2), startTime: z.string() });
export type Group = z.infer<typeof Group>;

export const isAlive = (group: Group) => group.bootId === bootId() && startTimeOf(group.pid) === group.startTime;

export async function stopGroup(group: Group, signal: string, graceMs: number): Promise<void> {
  if (!isAlive(group)) return;
  send(group, signal.startsWith("SIG") ? signal : `SIG${signal}`);
  if (await within(graceMs, () => !isAlive(group))) return;
  send(group, "SIGKILL");
  if (!(await within(KILL_MS, () => !isAlive(group)))) throw new Error(`process ${group.pid} outlives SIGKILL`);
  // A large program holds its ports for a moment longer than its small leader lives.
  await within(TEARDOWN_MS, () => !send(group, 0));
}

/** Kills what a dead leader left. Its pid can't be reused while any of that lives, so a new holder means none does. */
export function killOrphans(group: Group): void {
  if (group.bootId === bootId() && startTimeOf(group.pid) === undefined) send(group, "SIGKILL");
}

/** Whether anything was there to receive it. */
function send({ pid }: Group, signal: string | 0): boolean {
  try {
    return process.kill(-pid, signal);
  } catch (error) {
    // macOS says EPERM of a group that holds only zombies.
    if (["ESRCH", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) return false;
    throw error;
  }
}

export async function within(ms: number, condition: () => boolean): Promise<boolean> {
  const deadline = performance.now() + ms;
  while (!condition()) {
    const leftMs = deadline - performance.now();
    if (leftMs <= 0) return false;
    await sleep(Math.min(POLL_MS, leftMs));
  }
  return true;
}
