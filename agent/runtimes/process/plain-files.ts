// A process that an agent of version 0.1 started writes both its streams straight to one plain file.
import {
  closeSync,
  existsSync,
  ftruncateSync,
  openSync,
  readdirSync,
  readSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";

export const MAX_OUTPUT_BYTES = 4 * 2 ** 20;
const KEPT_BYTES = 2 ** 20;

const numberOf = (path: string) => Number(/\.old-(\d+)(?:\.1)?$/.exec(path)?.[1]);

function earlierFiles(path: string): string[] {
  const names = existsSync(dirname(path)) ? readdirSync(dirname(path)) : [];
  const paths = names
    .filter((name) => name.startsWith(`${basename(path)}.old-`))
    .map((name) => join(dirname(path), name));
  return paths.sort((a, b) => numberOf(a) - numberOf(b));
}

/** All of a task's plain output, oldest first. Some of the files may not exist. */
export const plainFiles = (path: string) => [...earlierFiles(path), `${path}.1`, path];

/**
 * Empties a log that has outgrown its bound, and keeps its end beside it. The program holds the file
 * open, so it can only be cut in place.
 */
export function trimOutput(path: string): void {
  const size = statSync(path, { throwIfNoEntry: false })?.size ?? 0;
  if (size <= MAX_OUTPUT_BYTES) return;
  const end = Buffer.alloc(KEPT_BYTES);
  const file = openSync(path, "r+");
  try {
    readSync(file, end, 0, KEPT_BYTES, size - KEPT_BYTES);
    // Cut first, to make room on a full disk.
    ftruncateSync(file);
  } finally {
    closeSync(file);
  }
  writeFileSync(`${path}.1`, end, { mode: 0o600 });
}
