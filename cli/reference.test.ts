import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { reference } from "./reference.ts";

it('docs/cli.md is current, or needs "npm run generate"', () => {
  expect(readFileSync(new URL("../docs/cli.md", import.meta.url), "utf8")).toBe(reference());
});
