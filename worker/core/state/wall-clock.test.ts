import { expect, it } from "vitest";
import { WallClock } from "./wall-clock.ts";

it("shows a past time as it read then, and a future one as it is set now", () => {
  const clock = new WallClock().with({ after: 100, byMs: 1_000 }).with({ after: 200, byMs: -400 });
  expect([100, 101, 200, 300].map((time) => clock.at(time))).toEqual([100, 1_101, 1_200, 900]);
  expect(clock.toClusterTime(900)).toBe(300);
});

it("stays small and right about the present, however often it steps", () => {
  let clock = new WallClock().with({ after: 10, byMs: 5 }).with({ after: 20, byMs: 1e6 });
  for (let after = 30; after < 1_030; after++) clock = clock.with({ after, byMs: 1 });
  expect(clock.steps).toHaveLength(32);
  expect([10, 20, 2_000].map((time) => clock.at(time) - time)).toEqual([0, 5, 1e6 + 1_005]);
});
