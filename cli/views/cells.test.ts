import { expect, it } from "vitest";
import { port, relativeTime } from "./cells.ts";

it.each([
  [0, "0s ago"],
  [-59, "59s ago"],
  [-119, "1m ago"],
  [-90_000, "1d ago"],
  [7_200, "in 2h"],
])("shows a time %i seconds from now as %s", (seconds, text) => {
  expect(relativeTime(new Date(seconds * 1_000).toISOString(), 0)).toBe(text);
});

it("shows ports as Docker does", () => {
  expect(port({ published: 8080, target: 80, protocol: "tcp" })).toBe("8080->80/tcp");
  expect(port({ hostIp: "::1", published: 53, target: 53, protocol: "udp" })).toBe("[::1]:53->53/udp");
});
