import type { LogLine, LogPage, LogsOpen } from "../../schemas/logs.ts";

/** How far back a new reader starts, to allow for nodes that lag and clocks that differ. */
const OVERLAP_MS = 60_000;

/** A stream's latest line, and how many lines had that very time. */
interface Mark {
  time: string;
  text: string;
  count: number;
}

const streamOf = ({ node, slot, stream }: LogLine) => `${node} ${slot} ${stream}`;

/** Remembers how far logs were read, so that a new reader can go on from there and repeat nothing. */
export class Bookmark {
  readonly #asked: LogsOpen;
  readonly #openedAt: string;
  readonly #marks = new Map<string, Mark>();
  /** The marks that the current reader has yet to pass. */
  #ahead = new Map<string, Mark>();
  #caughtUpToMs: number | undefined;
  /** Before this, a stream without a mark has only lines that `tail` left out. */
  #unwantedBefore = "";

  constructor(asked: LogsOpen, now: number) {
    this.#asked = asked;
    this.#openedAt = new Date(now).toISOString().replace("Z", "000000Z");
  }

  /** What to ask of a new reader. */
  open(): LogsOpen {
    this.#ahead = structuredClone(this.#marks);
    if (this.#caughtUpToMs === undefined) return this.#asked;
    const { tail, since, ...rest } = this.#asked;
    if (tail !== undefined) this.#unwantedBefore = this.#openedAt;
    const sinceMs = Math.max(this.#caughtUpToMs - OVERLAP_MS, since === undefined ? 0 : Date.parse(since));
    return { ...rest, since: new Date(sinceMs).toISOString() };
  }

  /** The page's lines that no earlier reader gave. */
  news({ lines, caughtUp }: LogPage, now: number): LogLine[] {
    if (caughtUp)
      this.#caughtUpToMs = lines.reduce((oldest, { time }) => Math.min(oldest, Date.parse(time) || now), now);
    return lines.filter((line) => {
      if (this.#isOld(line)) return false;
      const { time, text } = line;
      const mark = this.#marks.get(streamOf(line));
      this.#marks.set(streamOf(line), { time, text, count: mark?.time === time ? mark.count + 1 : 1 });
      return true;
    });
  }

  #isOld(line: LogLine): boolean {
    const stream = streamOf(line);
    const mark = this.#ahead.get(stream);
    if (!mark) return !this.#marks.has(stream) && line.time < this.#unwantedBefore;
    // `tail` may have cut into the lines of one time, so their count alone doesn't find the last.
    const isLast = line.time === mark.time && --mark.count <= 0 && line.text === mark.text;
    if (isLast || line.time > mark.time) this.#ahead.delete(stream);
    return line.time <= mark.time;
  }
}
