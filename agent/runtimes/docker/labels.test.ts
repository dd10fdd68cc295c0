import fc from "fast-check";
import { expect, it } from "vitest";
import { ReportedTask } from "../../../schemas/protocol/sync.ts";
import { aLaunch, OWNER } from "../launch.fixture.ts";
import { labelsFor, readLabels } from "./labels.ts";

const labels = labelsFor(OWNER, aLaunch({ stopGraceMs: 0, fenceAfterMs: 5_000 }, { hostPorts: [80, 443] }));

it("reads back what it wrote", () => {
  const task = { service: "web", slot: "1", specHash: "h1", hostPorts: [80, 443] };
  expect(readLabels(OWNER, labels)).toEqual({ ...task, stopGraceMs: 0, fenceAfterMs: 5_000 });
});

it("claims nothing of another node's or cluster's", () => {
  expect(readLabels({ ...OWNER, node: "beta" }, labels)).toBeUndefined();
  expect(readLabels({ ...OWNER, clusterId: "c2" }, labels)).toBeUndefined();
  expect(readLabels(OWNER, null)).toBeUndefined();
});

it("never lets a label spoil the node's report", () => {
  const value = fc.oneof(fc.string({ size: "large" }), fc.double().map(String), fc.integer().map(String));
  const property = fc.property(fc.constantFrom(...Object.keys(labels)), value, (key, text) => {
    const task = readLabels(OWNER, { ...labels, [key]: text });
    if (task) ReportedTask.parse({ ...task, state: "running", restarts: 0 });
  });
  fc.assert(property, { seed: 1, numRuns: 2_000 });
});
