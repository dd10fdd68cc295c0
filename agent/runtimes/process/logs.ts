import { setTimeout as sleep } from "node:timers/promises";
import { lastLines } from "../lines.ts";
import type { LogReader, LogSelection, OutputLine } from "../runtime.ts";
import { awaitDrained, isPiped } from "./pipes.ts";
import { PlainLog } from "./plain-log.ts";
import { RecordedLog } from "./recorded-log.ts";
import type { TaskFolder } from "./task-folder.ts";

const POLL_MS = 100;

/** Reads a process's output: any plain files, and then what the recorder wrote. */
export class ProcessLog implements LogReader {
  readonly #plain: PlainLog;
  readonly #recorded: RecordedLog;

  constructor(
    private readonly folder: TaskFolder,
    private readonly selection: LogSelection,
    private readonly isRunning: () => boolean,
  ) {
    this.#plain = new PlainLog(folder.plainOutputPath, selection, () => isRunning() && !isPiped(folder.path));
    this.#recorded = new RecordedLog(folder.path, selection);
  }

  async *past(signal: AbortSignal): AsyncGenerator<OutputLine[]> {
    const { folder, selection, isRunning } = this;
    if (!isRunning()) await awaitDrained(folder.path);
    const output = this.#read(signal, true);
    if (selection.tail === undefined) return yield* output;
    yield* lastLines(selection.tail, new ProcessLog(folder, selection, isRunning).#read(signal, true), output);
  }

  next(signal: AbortSignal): AsyncIterable<OutputLine[]> {
    return this.#read(signal, false);
  }

  async *#read(signal: AbortSignal, isPast: boolean): AsyncGenerator<OutputLine[]> {
    const { path } = this.folder;
    yield* this.#plain.read(signal, isPast);
    try {
      let hasEnded = !isPiped(path);
      yield* this.#recorded.read(signal);
      while (!isPast && !hasEnded) {
        await sleep(POLL_MS, undefined, { signal });
        hasEnded = !isPiped(path);
        yield* this.#recorded.read(signal);
      }
      // Another run may have begun meanwhile, and be within a line.
      if (!this.selection.follow || (hasEnded && !isPiped(path))) yield this.#recorded.flush();
    } finally {
      await this.#recorded.close();
    }
  }
}
