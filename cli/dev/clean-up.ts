import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { text } from "node:stream/consumers";
import { readRecord, removeRecord } from "../connection/dev-record.ts";
import { note, warning } from "../terminal/output.ts";
import { MUSTER, nodesFolder } from "./node.ts";

export const FOLDER_PREFIX = "muster-dev-";

/** Has every node leave, which ends its tasks whether its agent runs or not. */
export async function dismissNodes(folder: string): Promise<void> {
  const names = existsSync(nodesFolder(folder)) ? readdirSync(nodesFolder(folder)) : [];
  await Promise.all(names.map((name) => leave(name, join(nodesFolder(folder), name))));
}

async function leave(name: string, data: string): Promise<void> {
  // A node that never joined, or has left already, has no tasks.
  if (!existsSync(join(data, "identity.json"))) return;
  const child = spawn(process.execPath, [MUSTER, "agent", "leave", "--force", "--data", data], {
    stdio: ["ignore", "ignore", "pipe"],
    detached: true,
  });
  const [output, [code]] = await Promise.all([text(child.stderr), once(child, "exit")]);
  if (code !== 0) note(warning(`${name} may have left tasks running: ${output.trim().split("\n").at(-1)}`));
}

export function removeFolder(folder: string): void {
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}

/** Finishes the work of a `muster dev` that was killed, or whose machine lost power. */
export async function cleanUpAbandoned(): Promise<void> {
  const record = readRecord();
  if (!record || record.running) return;
  removeRecord();
  if (!basename(record.folder).startsWith(FOLDER_PREFIX)) return;
  await dismissNodes(record.folder);
  removeFolder(record.folder);
}
