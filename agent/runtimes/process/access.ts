import { isAbsolute } from "node:path";
import type { Template } from "../../../schemas/protocol/template.ts";
import { packArchive } from "../../archive/pack.ts";
import { lookOnHost } from "../../archive/paths.ts";
import { unpackArchive } from "../../archive/unpack.ts";
import { listProcesses, readProcFile } from "../../host/process-table.ts";
import type { TaskAccess, TaskFileSystem, Usage } from "../access.ts";
import { dial } from "../dial.ts";
import { endCommand, startCommand } from "./commands.ts";

/** A process's files are the host's. */
const filesOf = ({ workingDir = "" }: Template): TaskFileSystem => ({
  look: (path, options) => lookOnHost(isAbsolute(path) ? path : `${workingDir}/${path}`, options),
  pack: async (path, isFolder) => packArchive(path, { name: isFolder ? "." : "file" }),
  unpack: (folder, archive) => unpackArchive(archive, folder, { isFolder: true }),
});

async function measureGroups(leaders: number[]): Promise<(Usage | undefined)[]> {
  const processes = await listProcesses();
  if (processes.length === 0) throw new Error("measuring a host process needs Linux's /proc");
  const at = performance.now();
  const residentBytes = async (pid: number) =>
    1_024 * Number(/^VmRSS:\s*(\d+)/m.exec(await readProcFile(pid, "status"))?.[1] ?? 0);
  const all: (Usage | undefined)[] = [];
  for (const leader of leaders) {
    const members = processes.filter(({ session }) => session === leader);
    const usage = { at, cpuMs: 0, memoryBytes: 0 };
    for (const { pid, cpuMs } of members) {
      usage.cpuMs += cpuMs;
      usage.memoryBytes += await residentBytes(pid);
    }
    all.push(members.length > 0 ? usage : undefined);
  }
  return all;
}

/** @param leaderOf Gives the pid of a running task's supervisor. A one-off task has none, and its id is its pid. */
export const processAccess = (leaderOf: (id: string) => number | undefined): TaskAccess => ({
  exec: ({ launch }, command, marker) => startCommand(launch.template, command, marker),
  async run(_, launch, command, marker) {
    const started = await startCommand(launch.template, command, marker);
    return { ...started, id: `${started.handle.leader?.pid}` };
  },
  end: endCommand,
  filesOf: ({ launch }) => filesOf(launch.template),
  dialer: (_, port) => () => dial("localhost", port),
  measure: (ids) => measureGroups(ids.map((id) => leaderOf(id) ?? Number(id))),
});
