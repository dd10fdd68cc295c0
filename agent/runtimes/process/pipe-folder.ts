// Named pipes are kept out of the agent's folder, since a program that copies or reads that would fail or hang on one.
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isPrivate } from "../private-folder.ts";

/** Nothing cleans /dev/shm by age. */
const PARENT = existsSync("/dev/shm") ? "/dev/shm" : tmpdir();

/** Where the pipes are of the tasks whose folders are in `root`. Every later agent finds the same place. */
export function pipeFolderOf(root: string): string {
  const identity = `${root}/${statSync(root, { throwIfNoEntry: false })?.ino}`;
  return join(PARENT, `muster-pipes-${createHash("sha256").update(identity).digest("hex").slice(0, 16)}`);
}

export function makePipeFolder(root: string): void {
  const path = pipeFolderOf(root);
  mkdirSync(path, { recursive: true, mode: 0o700 });
  if (!isPrivate(path)) throw new Error(`${path} is not this user's alone: remove it`);
}
