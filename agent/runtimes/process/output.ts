import { closeSync, ftruncateSync, openSync, readSync, statSync, writeFileSync } from "node:fs";

export const MAX_OUTPUT_BYTES = 4 * 2 ** 20;
const KEPT_BYTES = 2 ** 20;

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
