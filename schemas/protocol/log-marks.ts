// Tells the lines that an earlier reader gave from new ones.
import type { LogLine, LogPage } from "./logs.ts";

export type Delivery = Pick<LogPage, "lines" | "caughtUp" | "missing">;

export interface Marks {
  /** A new reader is about to give some lines again. */
  rewind(): void;
  has(line: LogLine): boolean;
  news(page: Delivery): LogLine[];
}

export const streamOf = ({ service, node, slot, stream }: LogLine) => `${service} ${node} ${slot} ${stream}`;

/** Whether a process's line has only the time of its file's last write. A line's own is never a whole millisecond. */
export const hasFileTime = ({ time }: Pick<LogLine, "time">) => time.endsWith("000000Z");

/** FNV-1a. It stands for a text that would be too long to keep. */
export function fingerprint(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash;
}

/** A stream's latest line, and how many had that very time. */
interface Mark {
  time: string;
  text: number;
  count: number;
}

/** For lines that keep their times. */
export class TimeMarks implements Marks {
  readonly #marks = new Map<string, Mark>();
  /** Where the earlier readers ended. A slot's old and new task may each have lines before that. */
  #ends = new Map<string, Mark & { isPassed?: boolean }>();

  rewind(): void {
    this.#ends = new Map([...this.#marks].map(([stream, mark]) => [stream, { ...mark }]));
  }

  has(line: LogLine): boolean {
    return this.#marks.has(streamOf(line));
  }

  news({ lines, caughtUp }: Delivery): LogLine[] {
    const news = lines.filter((line) => !this.#isOld(line));
    for (const line of news) {
      const { time, text } = line;
      const mark = this.#marks.get(streamOf(line));
      if (mark && mark.time > time) continue;
      const count = mark?.time === time ? mark.count + 1 : 1;
      this.#marks.set(streamOf(line), { time, text: fingerprint(text), count });
    }
    for (const [stream, { isPassed }] of caughtUp ? this.#ends : []) if (isPassed) this.#ends.delete(stream);
    return news;
  }

  #isOld(line: LogLine): boolean {
    const end = this.#ends.get(streamOf(line));
    if (!end) return false;
    if (line.time < end.time) return true;
    if (line.time > end.time) end.isPassed = true;
    if (end.isPassed) return false;
    // `tail` may have cut into the lines of one time, so their count alone doesn't find the last.
    end.isPassed = --end.count <= 0 && fingerprint(line.text) === end.text;
    return true;
  }
}
