import { readdir, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { objectsPath } from "./secrets.ts";
import { DURABLE_OBJECTS } from "./worker-config.ts";

/** A session that is open writes every few seconds. */
const UNUSED_FOR_MS = 600_000;

/** workerd keeps an object's file even once it is empty, and each session has an object of its own. */
export async function removeEndedSessions(dataFolder: string, now = Date.now()): Promise<void> {
  const folder = join(objectsPath(dataFolder), DURABLE_OBJECTS.SESSION.unsafeUniqueKey);
  const filesById = new Map<string, string[]>();
  for (const name of await readdir(folder)) {
    const id = /^([0-9a-f]{64})\.sqlite/.exec(name)?.[1];
    if (id) filesById.set(id, [...(filesById.get(id) ?? []), join(folder, name)]);
  }
  for (const files of filesById.values()) {
    const times = await Promise.all(files.map(async (file) => (await stat(file)).mtimeMs));
    if (now - Math.max(...times) > UNUSED_FOR_MS) await Promise.all(files.map((file) => rm(file, { force: true })));
  }
}

/** Not at the start, when a session that was cut off by the last stop has yet to tell its cluster. Returns a way to stop. */
export function keepRemovingEndedSessions(dataFolder: string): () => void {
  // There may be no folder yet, or a file may go meanwhile. The next round tries again.
  const timer = setInterval(() => removeEndedSessions(dataFolder).catch(() => {}), UNUSED_FOR_MS);
  return () => clearInterval(timer);
}
