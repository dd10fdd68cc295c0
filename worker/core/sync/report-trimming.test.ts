import { expect, it } from "vitest";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import { ClusterSize } from "../state/cluster-size.ts";
import { trimToFit } from "./report-trimming.ts";

const reported = ["known", "unknown"].map((specHash) => ({ specHash, reason: "x".repeat(LIMITS.reasonLength) }));
const trimmedWith = (totals) =>
  trimToFit({ size: Object.assign(new ClusterSize(), totals), templates: new Map([["known", {}]]) }, reported);

it("keeps a report whole while there is room", () => {
  expect(trimmedWith({ tasks: 50_000, reportedTasks: 50_100 })).toEqual(reported);
});

it("leaves out containers that can't be adopted, once there are too many", () => {
  expect(trimmedWith({ reportedTasks: LIMITS.strayContainers + 1 })).toEqual([reported[0]]);
});

it("cuts reasons short, once they are too long together", () => {
  const reasons = trimmedWith({ reportedReasonsLength: LIMITS.allReasonsLength + 1 }).map(({ reason }) => reason);
  expect(reasons).toEqual(Array(2).fill(`${"x".repeat(59)}…`));
});
