import { expect, it } from "vitest";
import { cronForInterval, nextTime, scheduleProblem } from "./cron.ts";

const FRIDAY_NOON = Date.parse("2027-01-01T12:00Z");

it.each([
  ["0/5 * * * *", "2027-01-01T12:05Z"],
  ["7/20 1/6 * * *", "2027-01-01T13:07Z"],
  ["0 0 * * MON/2", "2027-01-04T00:00Z"],
  ["0 0 0 * * 1/2", "2027-01-04T00:00Z"],
])("reads the steps of %s as Kubernetes does", (cron, next) => {
  expect(nextTime({ cron }, FRIDAY_NOON)).toBe(Date.parse(next));
});

it.each([
  ["* * *", "five fields, or six with seconds first"],
  ["", "five fields, or six with seconds first"],
  ["0 24 * * *", "the hour can't be 24: use 0-23"],
  ["60 0 0 * * *", "the second can't be 60: use 0-59"],
  ["0 0 * * FUN", "the day of the week can't be FUN"],
  ["*/0 * * * *", "the minute can't be */0"],
  ["CRON_TZ=Europe/Oslo 0 3 * * *", "give Europe/Oslo as the schedule's timeZone"],
  ["TZ=UTC @daily", "give UTC as the schedule's timeZone"],
  ["@reboot", "a job with no schedule runs once"],
  ["@every 6h", 'as in "0 */6 * * *"'],
  ["@often", "must be @hourly, @daily"],
])("says what is wrong with %j", (cron, message) => {
  expect(scheduleProblem({ cron }, FRIDAY_NOON)).toEqual({ field: "cron", message: expect.stringContaining(message) });
});

it.each([
  ["30s", "*/30 * * * * *"],
  ["1m", "* * * * *"],
  ["60m", "0 * * * *"],
  ["24h", "0 0 * * *"],
  ["0m", undefined],
  ["7m", undefined],
  ["48h", undefined],
])("gives the period %s as %s", (period, cron) => expect(cronForInterval(`@every ${period}`)).toBe(cron));
