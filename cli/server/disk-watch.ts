import { randomBytes } from "node:crypto";
import { rmSync, statfsSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** A new cluster's files fit in this. */
const ROOM_BYTES = 256 * 1024;
const LOOK_EVERY_MS = 1_000;

/** Knows whether the data folder has room. It looks when asked, and by itself only while it has none. */
export class DiskWatch {
  #isFull = false;
  /** Until it fires, the last answer stands. */
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly folder: string,
    private readonly onChange: (isFull: boolean) => void,
  ) {}

  isFull(): boolean {
    if (!this.#timer || (!this.#isFull && hasNoFreeBlock(this.folder))) this.#look();
    return this.#isFull;
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #look(): void {
    const wasFull = this.#isFull;
    this.#isFull = lacksRoom(this.folder, ROOM_BYTES);
    this.stop();
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      if (this.#isFull) this.#look();
    }, LOOK_EVERY_MS).unref();
    if (this.#isFull !== wasFull) this.onChange(this.#isFull);
  }
}

/** Cheap enough for every call, so that the first failure isn't explained by an answer from before it. */
function hasNoFreeBlock(folder: string): boolean {
  try {
    return statfsSync(folder).bavail === 0;
  } catch {
    return false;
  }
}

/** Only a write knows of quotas, of inodes and of the blocks that are kept for root. */
export function lacksRoom(folder: string, bytes: number): boolean {
  const path = join(folder, "probe");
  try {
    try {
      writeFileSync(path, randomBytes(bytes), { mode: 0o600 });
    } finally {
      rmSync(path, { force: true });
    }
    return false;
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    return code === "ENOSPC" || code === "EDQUOT";
  }
}
