import fc from "fast-check";
import { expect, it } from "vitest";
import { readLines, readText } from "./body.ts";

async function* split(text, cuts) {
  const bytes = Buffer.from(text);
  const ends = [...cuts.map((cut) => cut % (bytes.length + 1)).sort((a, b) => a - b), bytes.length];
  for (const [index, end] of ends.entries()) yield bytes.subarray(ends[index - 1] ?? 0, end);
}

async function* endless() {
  for (;;) yield Buffer.alloc(2 ** 20, "x");
}

async function linesOf(chunks) {
  const lines = [];
  for await (const line of readLines(chunks)) lines.push(line);
  return lines;
}

it("reads the same wherever the chunks end", async () => {
  const messages = fc.array(fc.string({ unit: "grapheme" }).map((text) => JSON.stringify(text)));
  const property = fc.asyncProperty(
    messages,
    fc.constantFrom("\n", "\r\n", "\n\n"),
    fc.array(fc.nat()),
    async (lines, separator, cuts) => {
      const text = lines.join(separator);
      expect(await linesOf(split(text, cuts))).toEqual(lines);
      expect(await readText(split(text, cuts))).toBe(text);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

it("gives up on an answer without end", async () => {
  await expect(readText(endless())).rejects.toThrow("too long");
  await expect(linesOf(endless())).rejects.toThrow("too long");
});
