import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, it } from "vitest";
import { cut, frame } from "../chunks.fixture.ts";
import { readStamp } from "../docker/logs.ts";
import { readFrames, readTtyEntries } from "./frames.ts";

const places = fc.array(fc.nat());
const all = async (reader, chunks) => (await Readable.from(reader(chunks)).toArray()).flat();

it("reads the same frames wherever the chunks end", async () => {
  const aFrame = fc.record({ stream: fc.constantFrom("stdout", "stderr"), bytes: fc.uint8Array().map(Buffer.from) });
  const property = fc.asyncProperty(fc.array(aFrame), places, async (frames, at) => {
    const sent = Buffer.concat(frames.map(({ stream, bytes }) => frame(stream === "stdout" ? 1 : 2, bytes)));
    expect(await all(readFrames, cut(sent, at))).toEqual(frames);
  });
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

it("reads the same entries from a TTY wherever the chunks end", async () => {
  const stamp = "2030-01-01T00:00:00.000000000Z ";
  const entries = [`${stamp}one\r\n`, stamp + "x".repeat(16_384), `${stamp}\r\n`, `${stamp}unfinished`];
  const property = fc.asyncProperty(places, async (at) => {
    const frames = await all(readTtyEntries, cut(Buffer.from(entries.join("")), at));
    expect(frames.map(({ bytes }) => String(bytes))).toEqual(entries);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

it.each([
  ["is malformed", Buffer.from("plain text, with no header")],
  ["is malformed", Buffer.of(1, 0, 0, 0, 255, 255, 255, 255)],
  ["the log is damaged", frame(3, Buffer.from("the log is damaged\n"))],
])("says that output %s", async (why, bytes) => {
  await expect(all(readFrames, [bytes])).rejects.toThrow(why);
});

it.each([
  ["2030-01-01T00:00:00.123456789Z a", "2030-01-01T00:00:00.123456789Z"],
  ["2030-01-01T00:00:00Z a", "2030-01-01T00:00:00.000000000Z"],
  ["2030-01-01T00:00:00.123456789+01:30 a", "2029-12-31T22:30:00.123456789Z"],
  ["2030-13-01T00:00:00Z a", undefined],
  ["a", undefined],
])("dates %s as %s", (entry, time) => {
  expect(readStamp(Buffer.from(entry))).toEqual(time && { time, text: Buffer.from("a") });
});
