import { type Delivery, hasFileTime, type Marks, streamOf, TimeMarks } from "../../schemas/protocol/log-marks.ts";
import type { LogLine } from "../../schemas/protocol/logs.ts";

const RECENT_LINES = 8;
const MAX_HELD_LINES = 200_000;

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

/** For a process's plain file, whose lines all take the time of their file's last write, so only their text finds the place. */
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

  news({ lines, caughtUp }: Delivery): LogLine[] {
    const news = lines.filter((line) => !this.#search(line));
    for (const [stream, { at, held }] of caughtUp ? this.#searches : []) {
      if (at.count === 0) continue;
      for (const line of held) news.push(line);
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
    if (held.push(line) > MAX_HELD_LINES) held.splice(0, MAX_HELD_LINES / 2);
    if (at.endsLike(goal)) {
      held.length = 0;
      if (this.#fromStart && at.count >= goal.count) this.#searches.delete(streamOf(line));
    }
    return true;
  }
}

/** Gives each line to the marks that suit it. */
export class MixedMarks implements Marks {
  readonly #isPlain: (line: LogLine) => boolean;
  readonly #byTime = new TimeMarks();
  readonly #byText: TextMarks;

  constructor(isProcess: (service: string) => boolean, fromStart: boolean) {
    this.#isPlain = (line) => hasFileTime(line) && isProcess(line.service);
    this.#byText = new TextMarks(fromStart);
  }

  rewind(): void {
    this.#byTime.rewind();
    this.#byText.rewind();
  }

  has(line: LogLine): boolean {
    return this.#byTime.has(line) || this.#byText.has(line);
  }

  news(page: Delivery): LogLine[] {
    return [
      ...this.#byText.news({ ...page, lines: page.lines.filter(this.#isPlain) }),
      ...this.#byTime.news({ ...page, lines: page.lines.filter((line) => !this.#isPlain(line)) }),
    ];
  }
}
