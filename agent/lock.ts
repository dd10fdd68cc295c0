import { linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { bootId, startTimeOf } from "./process-identity.ts";

export class FolderInUseError extends Error {
  constructor(
    folder: string,
    readonly pid: number,
  ) {
    super(`${folder} is in use by process ${pid}: stop it, or choose another folder with --data`);
  }
}

const stampOf = (pid: number) => `${pid} ${bootId()} ${startTimeOf(pid)}`;

/** The live process that holds the lock. A pid alone could since have been given to another. */
function holderOf(path: string): number | undefined {
  try {
    const stamp = readFileSync(path, "utf8");
    const pid = Number.parseInt(stamp, 10);
    return pid > 0 && startTimeOf(pid) !== undefined && stamp === stampOf(pid) ? pid : undefined;
  } catch {
    return undefined;
  }
}

/** Makes the folder, and keeps other processes out of it. Returns a way to let go; dying does so too. */
export function lockFolder(folder: string): () => void {
  const path = join(folder, "lock");
  const draft = `${path}.${process.pid}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  for (;;) {
    const holder = holderOf(path);
    if (holder !== undefined) throw new FolderInUseError(folder, holder);
    try {
      rmSync(path, { force: true });
      writeFileSync(draft, stampOf(process.pid), { mode: 0o600 });
      // Linking fails if another process got there first, and never shows a half-written file.
      linkSync(draft, path);
      return () => rmSync(path, { force: true });
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      // A full disk is when restarting an agent matters most, so it goes on without the lock.
      if (code === "ENOSPC" || code === "EDQUOT") return () => {};
      if (code !== "EEXIST") throw error;
    } finally {
      rmSync(draft, { force: true });
    }
  }
}
