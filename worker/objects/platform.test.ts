import { expect, it, onTestFinished, vi } from "vitest";
import { platformOf } from "./platform.ts";

it("sets no alarm for the present millisecond, which may be that of the alarm that is ringing", () => {
  const now = vi.spyOn(Date, "now").mockReturnValue(1_000);
  onTestFinished(() => now.mockRestore());
  const times = [];
  const platform = platformOf({ storage: { setAlarm: (time) => times.push(time) } }, {});
  for (const time of [0, 1_000, 5_000]) platform.setAlarm(time);
  expect(times).toEqual([1_001, 1_001, 5_000]);
});
