import { collectImages } from "../../core/images/collection.ts";
import type { State } from "../../core/state/state.ts";

/** Each takes two calls of the bucket, and one request may make only so many. */
const FOLDERS_AT_ONCE = 50;
const PACE_MS = 1_000;
const RETRY_MS = 900_000;

/** Decides when images are reviewed, and when folders are deleted from the bucket. A try is stored before it is made. */
export class ImageCollector {
  #reviewAt = 0;
  #deleteAt = 0;
  #state: State | undefined;

  /** Call it between reconciling and committing. Returns the folders to delete once the commit has succeeded. */
  advance(state: State, now: number): string[] {
    const { rows } = state.journal;
    const isStale = state !== this.#state || rows.has("templates") || rows.has("images") || rows.has("layers");
    this.#state = state;
    if (isStale || now >= this.#reviewAt)
      this.#reviewAt = state.images.size + state.layers.size > 0 ? collectImages(state, now) : Infinity;
    if (now < this.#deleteAt) return [];
    const due = [...state.trash].filter(([, { dueAt }]) => dueAt <= now).slice(0, FOLDERS_AT_ONCE);
    for (const [folder, record] of due) state.putPlain("trash", folder, { ...record, dueAt: now + RETRY_MS });
    if (due.length === FOLDERS_AT_ONCE) this.#deleteAt = now + PACE_MS;
    return due.map(([folder]) => folder);
  }

  nextDeadline({ trash }: State): number {
    let dueAt = Infinity;
    for (const record of trash.values()) dueAt = Math.min(dueAt, record.dueAt);
    return Math.min(this.#reviewAt, Math.max(dueAt, this.#deleteAt));
  }
}

/** A piece that was on its way may arrive after the first deletion, so each folder is deleted a second time. */
export function recordDeletion(state: State, folder: string, triedAt: number): void {
  const { discardedAt = Infinity } = state.trash.get(folder) ?? {};
  if (triedAt >= discardedAt + RETRY_MS) state.putPlain("trash", folder, undefined);
}
