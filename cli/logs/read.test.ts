import { expect, it } from "vitest";
import { ApiError, ConnectionError } from "../../client/index.ts";
import type { LogLine, LogPage, LogsOpen } from "../../schemas/protocol/logs.ts";
import { TextMarks } from "./marks.ts";
import { Merger } from "./merger.ts";
import { readLogs } from "./read.ts";

const line = (node: string, second: number, text = `${node}${second}`): LogLine => ({
  time: `2020-01-01T00:10:${String(second).padStart(2, "0")}.000000000Z`,
  service: "web",
  node,
  slot: "1",
  stream: "stdout",
  text,
});

const page = (lines: LogLine[], rest: Partial<LogPage> = {}): LogPage => ({
  lines,
  cursor: 0,
  caughtUp: true,
  missing: [],
  ...rest,
});

const OUTAGE = new ConnectionError("can't reach it");
const FORGOTTEN = new ApiError(404, "not_found", "there is no such thing");

/** Each script is what one reader gives. */
async function read(asked: LogsOpen, ...scripts: (LogPage | Error)[][]) {
  const seen = { texts: [] as string[], warnings: [] as string[], requests: [] as LogsOpen[] };
  async function* open(request: LogsOpen) {
    seen.requests.push(request);
    for (const step of scripts.shift() ?? []) {
      if (step instanceof Error) throw step;
      yield step;
    }
  }
  await readLogs({ open, isProcess: (service) => service === "script" }, asked, {
    show: async (lines) => void seen.texts.push(...lines.map(({ text }) => text)),
    warn: (message) => seen.warnings.push(message),
    signal: new AbortController().signal,
  });
  return seen;
}

it("merges nodes by time, and names a missing one once", async () => {
  const missing = [{ node: "c", reason: "it is down" }];
  const first = page([line("a", 2), line("a", 4)], { caughtUp: false, missing });
  expect(await read({}, [first, page([line("b", 1), line("b", 3)], { missing })])).toMatchObject({
    texts: ["b1", "a2", "b3", "a4"],
    warnings: ["lines from c are missing: it is down"],
  });
});

it("follows through an outage, and neither repeats nor loses a line", async () => {
  const before = [line("a", 1), line("b", 2, "same"), line("b", 2, "same")];
  const after = [...before, line("b", 2, "same"), line("a", 3)];
  expect(await read({ follow: true }, [page(before), OUTAGE], [OUTAGE], [page(after)])).toMatchObject({
    texts: ["a1", "same", "same", "same", "a3"],
    warnings: ["can't reach it; trying again"],
  });
});

it("keeps its place in each service of a stack, whether container or process", async () => {
  const of = (service: string, second: number, text: string) => ({ ...line("a", second, text), service });
  const before = [of("script", 1, "s1"), of("db", 2, "d1"), of("web", 5, "w1")];
  const after = [
    of("db", 2, "d1"),
    of("db", 3, "d2"),
    of("web", 5, "w1"),
    of("script", 6, "s1"),
    of("script", 6, "s2"),
  ];
  const { texts } = await read({ follow: true }, [page(before), OUTAGE], [page(after)]);
  expect(texts).toEqual(["s1", "d1", "w1", "d2", "s2"]);
});

it("doesn't bring back what --tail left out when it opens again", async () => {
  const all = [line("b", 1), line("a", 2, "x"), line("a", 2, "y"), line("a", 3)];
  const { texts, requests } = await read({ follow: true, tail: 1 }, [page(all.slice(2, 3)), FORGOTTEN], [page(all)]);
  expect(texts).toEqual(["y", "a3"]);
  expect(requests[1]).toEqual({ follow: true, since: "2020-01-01T00:09:02.000Z" });
});

it("goes back as far as a missing node needs", async () => {
  const missing = [{ node: "a", reason: "the node is down" }];
  const { requests } = await read({ follow: true }, [page([line("a", 1)]), page([], { missing }), FORGOTTEN], []);
  expect(requests[1]).toEqual({ follow: true, since: "2020-01-01T00:09:01.000Z" });
});

it("repeats nothing of a slot whose old and new task both run", async () => {
  const [old, young] = [
    [line("a", 1), line("a", 3), line("a", 5)],
    [line("a", 2), line("a", 4)],
  ];
  const { texts } = await read(
    { follow: true },
    [page([...old.slice(0, 2), line("a", 2)]), FORGOTTEN],
    [page([...old, ...young])],
  );
  expect(texts).toEqual(["a1", "a2", "a3", "a4", "a5"]);
});

it("fails when there is no such service, or no control plane to begin with", async () => {
  await expect(read({ follow: true }, [page([]), FORGOTTEN], [FORGOTTEN])).rejects.toBe(FORGOTTEN);
  await expect(read({ follow: true }, [OUTAGE])).rejects.toBe(OUTAGE);
  await expect(read({}, [page([], { caughtUp: false }), OUTAGE])).rejects.toBe(OUTAGE);
});

it("holds a bounded number of lines, and lets the oldest go first", () => {
  const merger = new Merger(2_000);
  const lines = Array.from({ length: 50 }, (_, second) => line("a", second));
  const early = lines.flatMap((next) => merger.add([next]));
  expect(early.length).toBeGreaterThan(40);
  expect([...early, ...merger.flush()]).toEqual(lines);
});

it.each([
  ["lines that repeat", true, "xx", "xxx", "x"],
  ["a tail", false, "cd", "abcde", "e"],
  ["a file that was cut", true, "0123456789", "23456789ab", "ab"],
  ["a new file", true, "abc", "xy", "xy"],
])("finds its place in a process's log, whose times move, after %s", (_title, fromStart, before, again, news) => {
  const file = (texts: string, second: number) => page([...texts].map((text) => line("a", second, text)));
  const marks = new TextMarks(fromStart);
  marks.news(file(before, 1));
  marks.rewind();
  expect(marks.news(file(again, 2)).map(({ text }) => text)).toEqual([...news]);
});
