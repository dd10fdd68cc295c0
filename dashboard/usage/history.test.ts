import { describe, expect, it } from "vitest";
import { HISTORY_MS, MAX_LINES, NO_HISTORY, type Sample, withSample } from "./history.ts";
import { byService } from "./readings.ts";

const sample = (at: number, figures: Record<string, [cpu: number, memory: number]>): Sample => ({
  at,
  followsGap: false,
  readings: new Map(
    Object.entries(figures).map(([name, [cpuPercent, memoryBytes]]) => [
      name,
      { name, cpuPercent, memoryBytes, memoryLimitBytes: 1_000 },
    ]),
  ),
});

describe("the history of usage", () => {
  it("is bounded by age and by count", () => {
    const every = (ms: number) =>
      Array.from({ length: 500 }, (_, index) => sample(index * ms, { a: [1, 1] })).reduce(withSample, NO_HISTORY);
    expect(every(10_000).samples).toHaveLength(HISTORY_MS / 10_000 + 1);
    expect(every(1).samples.length).toBeLessThan(200);
  });

  it("draws the heaviest users of both CPU and memory", () => {
    const crowd = Object.fromEntries(
      Array.from({ length: 50 }, (_, n): [string, [number, number]] => [`t${n}`, [1, 1]]),
    );
    const { drawn } = withSample(NO_HISTORY, sample(0, { ...crowd, busy: [90, 0], large: [0, 900] }));
    expect(drawn).toHaveLength(MAX_LINES);
    expect(drawn).toEqual(expect.arrayContaining(["busy", "large"]));
  });

  it("leaves a line its colour when others come and go", () => {
    const samples = [sample(0, { a: [1, 1], b: [2, 2] }), sample(1, { b: [2, 2], c: [9, 9], d: [1, 1] })];
    expect(samples.reduce(withSample, NO_HISTORY).drawn.slice(0, 3)).toEqual(["c", "b", "d"]);
  });

  it("adds up a service's tasks, and their limits as far as the node's memory", () => {
    const row = { task: "t", service: "web", slot: 1, node: "a", receivedBytes: null, sentBytes: null };
    const task = { ...row, cpuPercent: 10, memoryBytes: 5, memoryLimitBytes: 80 };
    expect([...byService([task, task], 100).values()]).toEqual([
      { name: "web", cpuPercent: 20, memoryBytes: 10, memoryLimitBytes: 100 },
    ]);
  });
});
