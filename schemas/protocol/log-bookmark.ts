import type { Delivery, Marks } from "./log-marks.ts";
import type { LogLine, LogsOpen } from "./logs.ts";

/** How far back a new reader starts, to allow for nodes that lag and clocks that differ. */
const OVERLAP_MS = 60_000;

/** Remembers how far logs were read, so that a new reader can go on from there and repeat nothing. */
export class Bookmark {
  readonly #asked: LogsOpen;
  readonly #marks: Marks;
  readonly #openedAt: string;
  #caughtUpToMs: number | undefined;
  /** Before this, a stream without a mark has only lines that `tail` left out. */
  #unwantedBefore = "";

  constructor(asked: LogsOpen, marks: Marks, now: number) {
    this.#asked = asked;
    this.#marks = marks;
    this.#openedAt = new Date(now).toISOString().replace("Z", "000000Z");
  }

  /** What to ask of a new reader. */
  open(): LogsOpen {
    this.#marks.rewind();
    if (this.#caughtUpToMs === undefined) return this.#asked;
    const { tail, since, ...rest } = this.#asked;
    if (tail !== undefined) this.#unwantedBefore = this.#openedAt;
    const sinceMs = Math.max(this.#caughtUpToMs - OVERLAP_MS, since === undefined ? 0 : Date.parse(since));
    return { ...rest, since: new Date(sinceMs).toISOString() };
  }

  /** The page's lines that no earlier reader gave. */
  news(page: Delivery, now: number): LogLine[] {
    // A node that is missing will yet send what it wrote meanwhile.
    if (page.caughtUp && (page.missing.length === 0 || this.#caughtUpToMs === undefined)) {
      this.#caughtUpToMs = page.lines.reduce((oldest, { time }) => Math.min(oldest, Date.parse(time) || now), now);
    }
    const lines = page.lines.filter((line) => line.time >= this.#unwantedBefore || this.#marks.has(line));
    return this.#marks.news({ ...page, lines });
  }
}
