import { expect, it } from "vitest";
import { nextTime } from "./cron.ts";

const FRIDAY_NOON = Date.parse("2027-01-01T12:00Z");

it.each([
  ["0/5 * * * *", "2027-01-01T12:05Z"],
  ["7/20 1/6 * * *", "2027-01-01T13:07Z"],
  ["0 0 * * MON/2", "2027-01-04T00:00Z"],
  ["0 0 0 * * 1/2", "2027-01-04T00:00Z"],
])("reads the steps of %s as Kubernetes does", (cron, next) => {
  expect(nextTime({ cron }, FRIDAY_NOON)).toBe(Date.parse(next));
});
