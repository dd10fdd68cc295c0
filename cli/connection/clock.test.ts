import { afterEach, expect, it, vi } from "vitest";
import { controlPlaneNow, learnTime } from "./clock.ts";

const HEADER = "Thu, 31 Jan 2030 12:00:00 GMT";
const THEN = Date.parse(HEADER);

afterEach(() => void vi.useRealTimers());

it.each([
  [400, 400],
  [1_500, 1_500],
  [-300, 1_000],
  [3_600_000, 1_000],
  [-3_600_000, 1_000],
])("takes a clock that is %i ms past the header for %i ms past it, and keeps that without a date", (localMs, ms) => {
  vi.useFakeTimers({ now: THEN + localMs });
  for (const header of [HEADER, undefined, "soon"]) learnTime(header);
  vi.advanceTimersByTime(5_000);
  expect(controlPlaneNow()).toBe(THEN + ms + 5_000);
});
