import type { LogLine } from "../../schemas/protocol/logs.ts";

export const MOST = { lines: 2_000, characters: 1_000_000 };

/** The newest lines of a reading, in order of time. */
export interface Scrollback {
  /** A line's `id` is its place in the order of arrival. */
  lines: (LogLine & { id: number })[];
  /** More than there are lines, once some have been let go. */
  received: number;
}

export const EMPTY: Scrollback = { lines: [], received: 0 };

export function withLines({ lines, received }: Scrollback, news: LogLine[]): Scrollback {
  // The sort is stable, which keeps a task's lines in order where they share a time.
  const all = [...lines, ...news.map((line, index) => ({ ...line, id: received + index }))].sort(
    (a, b) => Number(a.time > b.time) - Number(a.time < b.time),
  );
  const newest = all.slice(-MOST.lines);
  let characters = 0;
  const lastTooMany = newest.findLastIndex(({ text }) => {
    characters += text.length;
    return characters > MOST.characters;
  });
  return { lines: newest.slice(lastTooMany + 1), received: received + news.length };
}
