import fc from "fast-check";
import { expect, it } from "vitest";
import { LIMITS } from "../../schemas/primitives/limits.ts";
import { cut } from "./chunks.fixture.ts";
import { LineSplitter } from "./lines.ts";

function split(chunks: Buffer[]): string[] {
  const splitter = new LineSplitter("stdout");
  return [...chunks.flatMap((chunk) => splitter.push(chunk, "")), ...splitter.flush()].map(({ text }) => text);
}

const places = fc.array(fc.nat());

it("gives the same lines wherever the chunks end", () => {
  const line = fc.string({ unit: "binary" }).filter((text) => !/[\r\n]/.test(text));
  const property = fc.property(fc.array(line), fc.constantFrom("\n", "\r\n"), places, (lines, ending, at) => {
    expect(split(cut(Buffer.from(lines.map((text) => text + ending).join("")), at))).toEqual(lines);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

it("cuts a long line into pieces that fit, and never inside a character", () => {
  const length = fc.integer({ min: LIMITS.logLineLength - 3, max: LIMITS.logLineLength + 3 });
  const property = fc.property(length, fc.nat(20_000), places, (plain, wide, at) => {
    const line = "x".repeat(plain) + "😀".repeat(wide);
    const pieces = split(cut(Buffer.from(`${line}\r\n`), at));
    expect(pieces.join("") === line).toBe(true);
    expect(pieces.every((piece) => piece && piece.length <= LIMITS.logLineLength && piece.isWellFormed())).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});
