import {
  closeSync,
  existsSync,
  ftruncateSync,
  openSync,
  readdirSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";

export const MAX_OUTPUT_BYTES = 4 * 2 ** 20;
const KEPT_BYTES = 2 ** 20;
const EARLIER_FILES = 4;

const numberOf = (path: string) => Number(/\.old-(\d+)(?:\.1)?$/.exec(path)?.[1]);

function earlierFiles(path: string): string[] {
  const names = existsSync(dirname(path)) ? readdirSync(dirname(path)) : [];
  const paths = names
    .filter((name) => name.startsWith(`${basename(path)}.old-`))
    .map((name) => join(dirname(path), name));
  return paths.sort((a, b) => numberOf(a) - numberOf(b));
}

/** All of a task's output, oldest first. Some of the files may not exist. */
export const outputFiles = (path: string) => [...earlierFiles(path), `${path}.1`, path];

/** Gives the next run a file of its own: lines carry no times, so only a file's can tell the runs apart. */
export function setOutputAside(path: string): void {
  let last = numberOf(earlierFiles(path).at(-1) ?? "") || 0;
  for (const file of [`${path}.1`, path]) {
    if (statSync(file, { throwIfNoEntry: false })?.size)
      renameSync(file, `${path}.old-${++last}${file.slice(path.length)}`);
  }
  for (const file of earlierFiles(path).slice(0, -EARLIER_FILES)) rmSync(file);
}

/**
 * Empties a log that has outgrown its bound, and keeps its end beside it. A program writes straight
 * to the file, since a pipe would break with the agent, so the file can only be cut in place.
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
