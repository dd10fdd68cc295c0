import { closeSync, fsyncSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Disk } from "../platform/platform.ts";

function syncFolder(folder: string): void {
  const descriptor = openSync(folder, "r");
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

export function folderDisk(folder: string): Disk {
  const locate = (name: string) => join(folder, name);
  return {
    locate,
    read(name) {
      try {
        return readFileSync(locate(name), "utf8");
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
        throw error;
      }
    },
    write(name, text, durable) {
      // `agent leave` writes beside the running agent.
      const draft = locate(`${name}.${process.pid}.draft`);
      try {
        writeFileSync(draft, text, { mode: 0o600, flush: durable });
        renameSync(draft, locate(name));
      } catch (error) {
        rmSync(draft, { force: true });
        throw error;
      }
      if (durable) syncFolder(folder);
    },
    remove: (name) => rmSync(locate(name), { force: true }),
  };
}
