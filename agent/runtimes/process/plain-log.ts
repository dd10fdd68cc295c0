import { type FileHandle, open } from "node:fs/promises";
import { LineSplitter, logTime } from "../lines.ts";
import type { LogSelection, OutputLine } from "../runtime.ts";
import { plainFiles } from "./plain-files.ts";

export const CHUNK_BYTES = 65_536;

export const ifPresent = (error: NodeJS.ErrnoException) => {
  if (error.code !== "ENOENT") throw error;
};

/** Reads a process's plain files. They hold no times and don't tell the streams apart, so a line is as old as its file. */
export class PlainLog {
  /** How far each file has been read, by what stays the same when it is renamed. */
  #offsets = new Map<string, number>();
  readonly #splitter = new LineSplitter("stdout");

  constructor(
    private readonly path: string,
    private readonly selection: LogSelection,
    private readonly isRunning: () => boolean,
  ) {}

  async *read(signal: AbortSignal, isPast: boolean): AsyncGenerator<OutputLine[]> {
    const hasEnded = isPast || !this.isRunning();
    const offsets = new Map<string, number>();
    // What a trim sets aside is mostly what a follower has had already.
    for (const path of plainFiles(this.path).filter((one) => isPast || !one.endsWith(".1"))) {
      const file = await open(path).catch(ifPresent);
      if (!file) continue;
      try {
        yield* this.#readFile(file, offsets, signal);
      } finally {
        await file.close();
      }
      if (hasEnded || path !== this.path) yield this.#splitter.flush();
    }
    this.#offsets = offsets;
  }

  async *#readFile(file: FileHandle, offsets: Map<string, number>, signal: AbortSignal): AsyncGenerator<OutputLine[]> {
    const { since = -Infinity, until = Infinity } = this.selection;
    const { ino, birthtimeMs, size, mtimeMs } = await file.stat();
    const key = `${ino}/${birthtimeMs}`;
    const known = this.#offsets.get(key) ?? 0;
    let offset = known > size ? 0 : known;
    if (mtimeMs < since || mtimeMs > until) offset = size;
    while (offset < size) {
      signal.throwIfAborted();
      const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - offset));
      const { bytesRead } = await file.read(buffer, 0, buffer.length, offset);
      if (bytesRead === 0) break;
      offset += bytesRead;
      yield this.#splitter.push(buffer.subarray(0, bytesRead), logTime(mtimeMs));
    }
    offsets.set(key, offset);
  }
}
