import { expect, it } from "vitest";
import { Ids } from "./ids.ts";

it("never repeats an id, in a cluster or between two, even past 32 bits", () => {
  const serials = Array.from({ length: 5_000 }, (_, index) => [index, 2 ** 32 + index]).flat();
  const ids = [new Ids("a"), new Ids("b")].flatMap((cluster) => serials.map((serial) => cluster.at(serial)));
  expect(new Set(ids).size).toBe(20_000);
  expect(ids.filter((id) => !/^[0-9a-f]{16}$/.test(id))).toEqual([]);
});
