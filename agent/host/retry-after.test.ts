import { expect, it } from "vitest";
import { retryAfterMsOf } from "./retry-after.ts";

const date = "Tue, 01 Jan 2030 00:00:00 GMT";

it.each([
  ["600", 600_000],
  ["Tue, 01 Jan 2030 00:00:30 GMT", 30_000],
  ["Mon, 31 Dec 2029 00:00:00 GMT", undefined],
  ["0", undefined],
  ["soon", undefined],
  [undefined, undefined],
])("reads Retry-After: %s", (text, delayMs) => {
  expect(retryAfterMsOf({ "retry-after": text, date })).toBe(delayMs);
});
