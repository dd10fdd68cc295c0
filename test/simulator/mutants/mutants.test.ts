import { readFile } from "node:fs/promises";
import { describe, expect, it } from "vitest";
import { MUTANTS } from "./mutants.ts";
import { hunt, mutate } from "./plant.ts";

describe("planted bugs", () => {
  it.each(MUTANTS)("still fit the source: $bug", async (mutant) => {
    const { path, contents } = mutate(mutant);
    expect(contents).not.toBe(await readFile(path, "utf8"));
  });

  it.each([
    [1, "no ghost tasks"],
    [2, "a full pass finds nothing"],
    [3, "views agree"],
  ])("against promise %i are caught by the check '%s'", async (promise, check) => {
    const mutant = MUTANTS.find(({ bug }) => bug.endsWith(`(promise ${promise})`));
    expect((await hunt(mutant, 100))?.violation.check).toBe(check);
  });
});
