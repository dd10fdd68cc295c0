// Finds and ends all that a session's command has started. No engine's API can end an exec.
import { setTimeout as sleep } from "node:timers/promises";
import { listProcesses, type ProcessEntry, readProcFile } from "../host/process-table.ts";
import type { CommandHandle } from "./access.ts";

export const MARKER_VARIABLE = "MUSTER_SESSION";

/** Between the request to stop and SIGKILL. */
export const END_GRACE_MS = 2_000;
const POLL_MS = 100;
const KILL_MS = 5_000;

/** A shell at a prompt ignores SIGTERM, and knows what to do when its terminal goes. */
export const stopSignalOf = ({ hasTerminal }: CommandHandle) => (hasTerminal ? "SIGHUP" : "SIGTERM");

const identityOf = ({ pid, startTime }: ProcessEntry) => `${pid}/${startTime}`;

/**
 * A process may leave the leader's session, lose its parent or overwrite its environment, but seldom all three.
 *
 * @param leader Must be known to be the command's. It leads a session, in the kernel's sense.
 */
export async function endProcesses(handle: CommandHandle, leader: number | undefined): Promise<void> {
  const isOurs = new Map<string, boolean>();
  async function find(): Promise<number[]> {
    const processes = await listProcesses();
    const ours = new Set<number>();
    // Oldest first, so that a parent is judged before its children.
    for (const entry of processes.sort((a, b) => Number(a.startTime) - Number(b.startTime) || a.pid - b.pid)) {
      const key = identityOf(entry);
      const hasMarker = async () =>
        (await readProcFile(entry.pid, "environ")).split("\0").includes(`${MARKER_VARIABLE}=${handle.marker}`);
      isOurs.set(key, entry.session === leader || ours.has(entry.parent) || (isOurs.get(key) ?? (await hasMarker())));
      if (isOurs.get(key)) ours.add(entry.pid);
    }
    return [...ours];
  }

  const began = performance.now();
  let pids = await find();
  send(pids, stopSignalOf(handle));
  while (pids.length > 0 && performance.now() < began + END_GRACE_MS + KILL_MS) {
    await sleep(POLL_MS);
    pids = await find();
    if (performance.now() >= began + END_GRACE_MS) send(pids, "SIGKILL");
  }
  if (pids.length > 0) throw new Error(`the processes ${pids.join(", ")} outlive SIGKILL`);
}

function send(pids: number[], signal: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has gone, or the next look finds it again.
    }
  }
}
