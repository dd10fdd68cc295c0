// Two ways to tell the lines that an earlier reader gave from new ones.
import type { LogLine, LogPage } from "../../schemas/protocol/logs.ts";

export interface Marks {
  /** A new reader is about to give some lines again. */
  rewind(): void;
  has(line: LogLine): boolean;
  news(page: LogPage): LogLine[];
}

const streamOf = ({ service, node, slot, stream }: LogLine) => `${service} ${node} ${slot} ${stream}`;

/** For containers, whose lines keep their times. A mark is a stream's latest line, and how many had that very time. */
export class TimeMarks implements Marks {
  readonly #marks = new Map<string, { time: string; text: string; count: number }>();
  /** The marks that the current reader has yet to pass. */
  #ahead = structuredClone(this.#marks);

  rewind(): void {
    this.#ahead = structuredClone(this.#marks);
  }

  has(line: LogLine): boolean {
    return this.#marks.has(streamOf(line));
  }

  news({ lines }: LogPage): LogLine[] {
    return lines.filter((line) => {
      if (this.#isOld(line)) return false;
      const { time, text } = line;
      const mark = this.#marks.get(streamOf(line));
      this.#marks.set(streamOf(line), { time, text, count: mark?.time === time ? mark.count + 1 : 1 });
      return true;
    });
  }

  #isOld(line: LogLine): boolean {
    const mark = this.#ahead.get(streamOf(line));
    if (!mark) return false;
    // `tail` may have cut into the lines of one time, so their count alone doesn't find the last.
    const isLast = line.time === mark.time && --mark.count <= 0 && line.text === mark.text;
    if (isLast || line.time > mark.time) this.#ahead.delete(streamOf(line));
    return line.time <= mark.time;
  }
}

const RECENT_LINES = 8;
const MAX_HELD_LINES = 1_000;

/** How many lines a stream has given, and the last few of them. */
class Place {
  count = 0;
  readonly #recent: string[] = [];

  advance({ text }: LogLine): void {
    this.count++;
    if (this.#recent.push(text) > RECENT_LINES) this.#recent.shift();
  }

  endsLike(other: Place): boolean {
    return other.#recent.every((text, index) => this.#recent.at(index - other.#recent.length) === text);
  }
}

/** For host processes, whose lines all take the time of their file's last write, so only their text finds the place. */
export class TextMarks implements Marks {
  readonly #fromStart: boolean;
  readonly #places = new Map<string, Place>();
  /** `held` is what has come since the last spot that looked like the goal. */
  readonly #searches = new Map<string, { goal: Place; at: Place; held: LogLine[] }>();

  /** @param fromStart Whether reading began at the first line, which lets a count settle where lines repeat. */
  constructor(fromStart: boolean) {
    this.#fromStart = fromStart;
  }

  rewind(): void {
    for (const [stream, goal] of this.#places) this.#searches.set(stream, { goal, at: new Place(), held: [] });
  }

  has(line: LogLine): boolean {
    return this.#places.has(streamOf(line));
  }

  news({ lines, caughtUp }: LogPage): LogLine[] {
    const news = lines.filter((line) => !this.#search(line));
    for (const [stream, { at, held }] of caughtUp ? this.#searches : []) {
      if (at.count === 0) continue;
      news.push(...held);
      this.#searches.delete(stream);
    }
    for (const line of news) {
      const place = this.#places.get(streamOf(line)) ?? new Place();
      place.advance(line);
      this.#places.set(streamOf(line), place);
    }
    return news;
  }

  /** Whether the line went to a search. */
  #search(line: LogLine): boolean {
    const search = this.#searches.get(streamOf(line));
    if (!search) return false;
    const { goal, at, held } = search;
    at.advance(line);
    if (held.push(line) > MAX_HELD_LINES) held.shift();
    if (at.endsLike(goal)) {
      held.length = 0;
      if (this.#fromStart && at.count >= goal.count) this.#searches.delete(streamOf(line));
    }
    return true;
  }
}

/** Gives each line to the marks that suit its service, since a stack may have both containers and processes. */
export class MixedMarks implements Marks {
  readonly #isProcess: (line: LogLine) => boolean;
  readonly #byTime = new TimeMarks();
  readonly #byText: TextMarks;

  constructor(isProcess: (service: string) => boolean, fromStart: boolean) {
    this.#isProcess = ({ service }) => isProcess(service);
    this.#byText = new TextMarks(fromStart);
  }

  rewind(): void {
    this.#byTime.rewind();
    this.#byText.rewind();
  }

  has(line: LogLine): boolean {
    return this.#byTime.has(line) || this.#byText.has(line);
  }

  news(page: LogPage): LogLine[] {
    return [
      ...this.#byTime.news({ ...page, lines: page.lines.filter((line) => !this.#isProcess(line)) }),
      ...this.#byText.news({ ...page, lines: page.lines.filter(this.#isProcess) }),
    ];
  }
}
