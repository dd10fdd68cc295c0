import { randomBytes } from "node:crypto";
import { appendFileSync, statfsSync, statSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { lacksRoom } from "./disk-watch.ts";

const RESERVE_BYTES = 4 * 2 ** 20;
/** To open a database, even for reading, SQLite makes an index file of 32 KiB. */
const SHARE_BYTES = 64 * 1024;

/** A file that holds some space back. It is given up in shares, since whatever filled the disk may take the rest. */
export class DiskReserve {
  readonly #path: string;

  constructor(private readonly folder: string) {
    this.#path = join(folder, "reserve");
  }

  /** Does nothing unless there is room to spare, so that the reserve itself never fills the disk. */
  replenish(): void {
    try {
      const { bavail, bsize } = statfsSync(this.folder);
      const missing = RESERVE_BYTES - this.#size();
      if (missing > 0 && bavail * bsize > 2 * missing + 2 ** 20) {
        appendFileSync(this.#path, randomBytes(missing), { mode: 0o600 });
      }
    } catch {
      // The server runs without one.
    }
  }

  /** Many requests may fail together, and one share does for them all. */
  draw(): void {
    if (!lacksRoom(this.folder, SHARE_BYTES)) return;
    try {
      truncateSync(this.#path, Math.max(0, this.#size() - SHARE_BYTES));
    } catch {
      // The read that wanted it fails, and says that the disk is full.
    }
  }

  #size(): number {
    return statSync(this.#path, { throwIfNoEntry: false })?.size ?? 0;
  }
}
