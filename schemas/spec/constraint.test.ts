import { expect, it } from "vitest";
import { parseConstraint } from "./constraint.ts";

it.each([
  ["regexp ^web-\\d+$", ["web-12"], ["Web-12", "web-1x"]],
  ["regexp (?i)SSD|a==b", ["nvme-ssd", "a==b"], ["hdd", `ssd${"x".repeat(254)}`]],
  ["regexp ^(a+)+$", ["aaa"], [`${"a".repeat(255)}!`]],
  [
    "version >= 1.2, < 2, != 1.5",
    ["1.2", "v1.10.0", "1.2.0.1+build"],
    ["1.1.9", "2.0.0", "1.5.0", "1.3.0-beta", "new"],
  ],
  ["version ~> 1.2", ["1.2", "1.9.9"], ["1.1", "2.0"]],
  ["version ~> 1.2.3", ["1.2.4"], ["1.2.2", "1.3.0"]],
  ["version > 1.0-rc.2", ["1.0.0-rc.10", "1.0"], ["1.0-rc.1", "1.1-rc.3"]],
  ["version 1.2", ["1.2.0"], ["1.2.1"]],
  ["semver >= 1.2.0-beta", ["1.3.0-alpha", "1.2.0", "1.2.0-beta.1"], ["1.2.0-alpha", "1.2.0-1"]],
])("matches by %s", (rule, met, unmet) => {
  const { test } = parseConstraint(`node.labels.a ${rule}`);
  expect([...met, ...unmet].filter(test)).toEqual(met);
});

it.each([
  ["regexp (", "RE2's syntax"],
  ["regexp (a)\\1", "RE2's syntax"],
  ["regexp (a{30}){30}", "too large"],
  [`regexp ${"a".repeat(257)}`, "at most 256 characters"],
  ["version newest", "must have a range"],
  ["semver ~> 1.2", "must have a range"],
])("refuses %s", (rule, problem) => expect(parseConstraint(`node.labels.a ${rule}`)).toContain(problem));

it("reads an operator's name in a label or a value as text", () => {
  expect(parseConstraint("node.labels.version == a regexp b")).toMatchObject({ operator: "==", value: "a regexp b" });
});
