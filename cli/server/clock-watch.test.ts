import { expect, it, onTestFinished, vi } from "vitest";
import { watchClock } from "./clock-watch.ts";

it("tells of each step once, and not of time that passes", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const steps: number[] = [];
  const stop = watchClock((byMs) => steps.push(byMs));
  for (const byMs of [0, -3_600_000, 200, 5_000]) {
    vi.setSystemTime(Date.now() + byMs);
    vi.advanceTimersByTime(10_000);
  }
  stop();
  expect(steps).toEqual([-3_600_000, 5_000]);
});
