import { expect, it, vi } from "vitest";
import { ClusterClock } from "./cluster-clock.ts";

function aClockWithTimers() {
  const wall = { now: 1_000_000 };
  const setTimer = vi.fn(() => () => {});
  const clock = new ClusterClock({ now: () => wall.now, setTimer, sockets: () => [], sql: { exec: () => [] } });
  clock.setWatchdog(500, 250, () => {});
  for (let held = 0; held < 100; held++) clock.platform.setTimer(3_000, () => {});
  setTimer.mockClear();
  return { clock, wall, setTimer };
}

it("sets no timer again while a busy object keeps falling behind its watchdog", () => {
  const { clock, wall, setTimer } = aClockWithTimers();
  for (let request = 0; request < 200; request++) {
    wall.now += 10;
    clock.now();
  }
  expect(clock.takeSteppedMs()).toBeGreaterThan(1_000);
  expect(setTimer).not.toHaveBeenCalled();
});

it("sets them again after a step, but for one that is due", () => {
  const { clock, wall, setTimer } = aClockWithTimers();
  for (const byMs of [600, 3_600_000]) {
    wall.now += byMs;
    clock.now();
  }
  expect(setTimer).toHaveBeenCalledTimes(100);
});
