import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { MusterClient } from "../../client/index.ts";
import { toMs } from "../../schemas/primitives/milliseconds.ts";
import { follow } from "./follow.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const advance = (ms: number) => vi.advanceTimersByTimeAsync(ms);

/** Follows a version number, on a control plane that holds each poll as the real one does. */
function following(refreshMs?: number) {
  const plane = { version: 0, hung: false, reachable: true, polls: 0 };
  const fetch = async ({ searchParams }: URL) => {
    plane.polls += 1;
    const until = Date.now() + toMs(searchParams.get("wait") ?? "");
    const isQuiet = () => searchParams.get("cursor") === String(plane.version) && Date.now() < until;
    while (plane.reachable && (plane.hung || isQuiet())) await new Promise((resolve) => setTimeout(resolve, 10));
    if (!plane.reachable) throw new Error("connection refused");
    return Response.json({ cursor: String(plane.version) });
  };
  const heard: (number | string)[] = [];
  const stop = new AbortController();
  const client = new MusterClient({ url: "http://127.0.0.1", token: "token", fetch });
  const ping = async () => {
    while (plane.reachable && plane.hung) await new Promise((resolve) => setTimeout(resolve, 10));
    if (!plane.reachable) throw new Error("connection refused");
  };
  void follow(
    { changes: client.changes.bind(client), ping },
    { read: async () => plane.version, refreshMs },
    (news) => heard.push(news.kind === "read" ? news.value : news.kind),
    stop.signal,
  );
  return { plane, heard, stop };
}

it("reads a quiet cluster once", async () => {
  const { heard } = following();
  await advance(11_000);
  expect(heard).toEqual([0, "unchanged", "unchanged"]);
});

it("asks a quiet cluster's object about once a minute", async () => {
  const { plane } = following();
  await advance(600_000);
  expect(plane.polls).toBe(12);
});

it("reads a page that is left open once a minute, however often it did at first", async () => {
  const { heard } = following(3_000);
  await advance(1_200_000);
  heard.length = 0;
  await advance(600_000);
  expect(heard.filter((news) => news === 0).length).toBeLessThanOrEqual(10);
});

it("reads again without a change, where heartbeats matter", async () => {
  const { heard } = following(3_000);
  await advance(7_000);
  expect(heard).toEqual([0, 0, 0]);
});

it("makes a few reads of a burst, and misses not its end", async () => {
  const { plane, heard } = following();
  while (plane.version < 100) {
    plane.version += 1;
    await advance(10);
  }
  await advance(300);
  expect(heard.length).toBeLessThanOrEqual(6);
  expect(heard.at(-1)).toBe(100);
});

it("notices a hung control plane within 9 s, and its return", async () => {
  const { plane, heard } = following();
  await advance(100);
  plane.hung = true;
  await advance(9_000);
  expect(heard).toEqual([0, "lost"]);
  plane.hung = false;
  await advance(100);
  expect(heard).toEqual([0, "lost", "unchanged"]);
});

it("retries a lost control plane ever more slowly, and reads afresh when it is back", async () => {
  const { plane, heard } = following();
  await advance(1_000);
  plane.reachable = false;
  await advance(60_000);
  expect(plane.polls).toBeLessThan(25);
  plane.reachable = true;
  await advance(4_000);
  expect(heard.slice(-2)).toEqual(["lost", 0]);
});

it("tells nothing once it is stopped", async () => {
  const { plane, heard, stop } = following();
  await advance(1_000);
  plane.hung = true;
  stop.abort();
  await advance(20_000);
  expect(heard).toEqual([0]);
});
