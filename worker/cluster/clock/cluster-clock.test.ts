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
  expect(clock.takeAbsenceMs()).toBeGreaterThan(1_000);
  expect(setTimer).not.toHaveBeenCalled();
});

it("keeps the wall clock's pace, and has no step to store, while a busy object reads it and no timer fires", () => {
  const { clock, wall } = aClockWithTimers();
  for (let request = 0; request < 1_000; request++) {
    wall.now += 2;
    for (let reading = 0; reading < 5; reading++) expect(clock.now()).toBe(wall.now);
  }
  expect(clock.wallClock.steps).toEqual([]);
});

it("tells how late its watchdog is in all, however often it is asked", () => {
  const { clock, wall } = aClockWithTimers();
  const absences = Array.from({ length: 200 }, () => {
    wall.now += 10;
    clock.now();
    return clock.takeAbsenceMs();
  });
  expect([absences[0], absences.at(-1)]).toEqual([0, 1_500]);
});

it("leaves out a step that comes while its watchdog is late", () => {
  const { clock, wall } = aClockWithTimers();
  for (let request = 0; request < 200; request++) {
    wall.now += 10;
    clock.now();
  }
  const before = clock.now();
  wall.now += 300;
  expect(clock.now()).toBe(before + 1);
});

it("sets its timer again after a step, unless that is due", () => {
  const early = aClockWithTimers();
  early.wall.now += 3_600_000;
  early.clock.now();
  expect(early.setTimer).toHaveBeenCalledTimes(1);

  const late = aClockWithTimers();
  for (const byMs of [600, 3_600_000]) {
    late.wall.now += byMs;
    late.clock.now();
  }
  expect(late.setTimer).not.toHaveBeenCalled();
});

it("sets again an alarm that came due after a step back had put it off", () => {
  const wall = { now: 10_000_000 };
  const [setTimer, setAlarm] = [vi.fn(() => () => {}), vi.fn()];
  const { platform } = new ClusterClock({
    now: () => wall.now,
    setTimer,
    setAlarm,
    afterIo: (callback) => callback(),
    sockets: () => [],
    sql: { exec: () => [] },
  });
  platform.setAlarm(wall.now + 100);
  platform.setTimer(3_000, () => {});
  wall.now += 3_000 - 3_600_000;
  const [[, fire]] = setTimer.mock.calls;
  fire();
  expect(setAlarm.mock.lastCall[0]).toBeLessThanOrEqual(wall.now);
});
