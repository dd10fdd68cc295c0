import { expect, it } from "vitest";
import { WallClock } from "../../core/state/wall-clock.ts";
import { Alarm } from "./alarm.ts";

it("waits for an alarm that is late, and replaces one that never came", () => {
  const [times, wall] = [[], { now: 0 }];
  const platform = { now: () => wall.now, setAlarm: (time) => times.push(time) };
  const alarm = new Alarm(platform, { wallClock: new WallClock() }, { nextExpiry: Infinity });
  for (wall.now of [0, 30_000, 80_000]) alarm.ringBy(wall.now + 10_000);
  expect(times).toEqual([10_000, 90_000]);
});
