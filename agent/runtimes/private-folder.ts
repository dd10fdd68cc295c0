import { lstatSync } from "node:fs";

/** Anyone may make a folder in /dev/shm, so one that is there already could be a trap. */
export function isPrivate(path: string): boolean {
  const found = lstatSync(path, { throwIfNoEntry: false });
  return found?.isDirectory() === true && found.uid === process.getuid?.() && (found.mode & 0o077) === 0;
}
