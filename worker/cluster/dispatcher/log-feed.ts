import { Bookmark } from "../../../schemas/protocol/log-bookmark.ts";
import { fingerprint, hasFileTime, TimeMarks } from "../../../schemas/protocol/log-marks.ts";
import type { LogBatch, LogLine, LogRequest, LogsOpen } from "../../../schemas/protocol/logs.ts";

/** One service's lines from one node. It remembers how far they have come, which a restarted agent doesn't. */
export class LogFeed {
  request: LogRequest;
  caughtUp = false;
  /** The slots whose latest line had a whole millisecond for its time, as those of a process's plain file have. */
  readonly #coarseSlots = new Set<string>();
  readonly #bookmark: Bookmark;
  /** Of the last batch that was taken. */
  #sequence = 0;
  #firstBatch: number | undefined;

  constructor(id: string, service: string, selection: LogsOpen, date: number) {
    this.request = { id, service, ...selection };
    this.#bookmark = new Bookmark(selection, new TimeMarks(), date);
  }

  get mayHaveFileTimes(): boolean {
    return this.#coarseSlots.size > 0;
  }

  /** An agent that has restarted counts from 1 again. A first batch without lines can't show which it is. */
  judge(batch: LogBatch): "new" | "repeat" | "restart" {
    if (batch.sequence > this.#sequence) return "new";
    if (batch.sequence > 1) return "repeat";
    const isSame = this.#sequence === 1 && fingerprintOf(batch) === this.#firstBatch;
    return isSame && (batch.lines.length > 0 || this.request.tail === undefined) ? "repeat" : "restart";
  }

  /** Returns the batch's lines that haven't come before. */
  take(batch: LogBatch, node: string, date: number): LogLine[] {
    this.#sequence = batch.sequence;
    if (batch.sequence === 1) this.#firstBatch = fingerprintOf(batch);
    const lines = batch.lines.map((line) => ({ ...line, service: this.request.service, node }));
    for (const line of lines) this.#coarseSlots[hasFileTime(line) ? "add" : "delete"](line.slot);
    return this.#bookmark.news({ lines, caughtUp: this.caughtUp || batch.caughtUp === true, missing: [] }, date);
  }

  /** Becomes a new request, for all that was written since the last line that came. */
  resumeAs(id: string): void {
    this.request = { id, service: this.request.service, ...this.#bookmark.open() };
    this.#sequence = 0;
    this.caughtUp = false;
  }
}

const fingerprintOf = ({ lines, caughtUp }: LogBatch) => fingerprint(JSON.stringify([lines, caughtUp]));
