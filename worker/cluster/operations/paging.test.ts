import { expect, it } from "vitest";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { page } from "./paging.ts";

const COUNT = 23_000;
const shuffled = () => Array.from({ length: COUNT }, (_, index) => (index * 7_919) % COUNT);

function allPages(limit, rowsOf) {
  const pages = [page(shuffled, { limit }, String, rowsOf)];
  while (pages.at(-1).next) pages.push(page(shuffled, { limit, after: pages.at(-1).next }, String, rowsOf));
  return pages.map(({ items }) => items);
}

it.each([1, 9_001])("gives each row once and in order, where one record in %i has one", (every) => {
  const rowsOf = (number) => (number % every === 0 ? [number] : []);
  expect(allPages(6_000, rowsOf).flat()).toEqual(
    shuffled()
      .sort((a, b) => a - b)
      .flatMap(rowsOf),
  );
});

it("ends a page of large rows early", () => {
  const rowsOf = (number) => (number < 5 ? ["x".repeat(LIMITS.pageLength / 2 - 10)] : []);
  expect(allPages(100, rowsOf).map(({ length }) => length)).toEqual([2, 2, 1]);
  expect(allPages(undefined, rowsOf).map(({ length }) => length)).toEqual([5]);
});
