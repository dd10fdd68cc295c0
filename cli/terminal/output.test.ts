import fc from "fast-check";
import { afterEach, beforeEach, expect, it, vi } from "vitest";
import { paint } from "./line.ts";
import { jsonLines, renderFor } from "./output.ts";

const pipe = { write() {} };
const terminal = { ...pipe, isTTY: true };

beforeEach(() => vi.stubEnv("TERM", "xterm").stubEnv("NO_COLOR", ""));
afterEach(() => vi.unstubAllEnvs());

it("uses colour only on a terminal that wants it", () => {
  const lines = [["it is ", paint("bad", "lost")]];
  expect(renderFor(terminal, lines)).toBe("it is \x1b[31mlost\x1b[0m\n");
  expect(renderFor(pipe, lines)).toBe("it is lost\n");
  vi.stubEnv("NO_COLOR", "1");
  expect(renderFor(terminal, lines)).toBe("it is lost\n");
});

it("spells out escapes, line breaks and direction controls, coloured or not", () => {
  expect(renderFor(terminal, ["a\x1b[2J\r\n\x9b\u202e", paint("good", "\x07")])).toBe(
    "a\\u001b[2J\\u000d\\n\\u009b\\u202e\n\x1b[32m\\u0007\x1b[0m\n",
  );
});

it("prints JSON that is harmless, and still parses to the same value", () => {
  const text = fc.string({ unit: fc.constantFrom(...'a"\\\n\r\x1b\x7f\x9b\u200f\u2028\u202e\u2066é😀') });
  fc.assert(
    fc.property(fc.dictionary(text, text), (value) => {
      const printed = renderFor(pipe, jsonLines(value));
      expect(printed.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\p{Bidi_Control}\u2028]/u);
      expect(JSON.parse(printed)).toEqual(value);
    }),
  );
});
