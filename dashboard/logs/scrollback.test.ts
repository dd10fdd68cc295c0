import { expect, it } from "vitest";
import type { LogLine } from "../../schemas/protocol/logs.ts";
import { EMPTY, MOST, withLines } from "./scrollback.ts";

const line = (time: string, text: string): LogLine => ({ time, text, node: "a", slot: "1", stream: "stdout" });

it("merges by time, and keeps the order of lines that share one", () => {
  const early = withLines(EMPTY, [line("2", "y"), line("2", "x"), line("4", "last")]);
  const { lines } = withLines(early, [line("1", "first"), line("2", "w")]);
  expect(lines.map(({ text }) => text)).toEqual(["first", "y", "x", "w", "last"]);
});

it.each([
  ["short", 1, MOST.lines],
  ["long", 10_000, MOST.characters / 10_000],
])("keeps only the newest of a flood of %s lines", (_, length, kept) => {
  const flood = Array<LogLine>(5_000).fill(line("1", "x".repeat(length)));
  const { lines, received } = withLines(withLines(EMPTY, flood), flood);
  expect([lines.length, lines.at(-1)?.id, received]).toEqual([kept, 9_999, 10_000]);
});
