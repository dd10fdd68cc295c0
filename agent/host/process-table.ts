import { readdir, readFile } from "node:fs/promises";
import { statFields } from "./process-identity.ts";

/** /proc counts time in hundredths of a second on every platform that Node runs on. */
const TICK_MS = 10;

export interface ProcessEntry {
  pid: number;
  parent: number;
  session: number;
  startTime: string;
  /** With that of the children that it has waited for. */
  cpuMs: number;
}

/** Empty for a process that has gone, or that is someone else's. */
export const readProcFile = (pid: number, name: string) => readFile(`/proc/${pid}/${name}`, "latin1").catch(() => "");

/** The host's live processes. Empty where there is no /proc. */
export async function listProcesses(): Promise<ProcessEntry[]> {
  const entries: ProcessEntry[] = [];
  for (const pid of (await readdir("/proc").catch(() => [])).map(Number).filter(Boolean)) {
    const fields = statFields(await readProcFile(pid, "stat"));
    const [state, parent, , session] = fields;
    if (!state || state === "Z") continue;
    const cpuMs = fields.slice(11, 15).reduce((sum, ticks) => sum + Number(ticks) * TICK_MS, 0);
    const startTime = fields[19] ?? "";
    entries.push({ pid, parent: Number(parent), session: Number(session), startTime, cpuMs });
  }
  return entries;
}
