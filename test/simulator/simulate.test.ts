import { describe, expect, it } from "vitest";
import { simulate } from "./simulate.ts";
import { formatTrace } from "./trace.ts";

describe("the simulator", () => {
  it("finds every promise kept, on its first twelve seeds", async () => {
    for (let seed = 1; seed <= 12; seed++) {
      const outcome = await simulate(seed);
      expect(outcome.violation, formatTrace(outcome)).toBeUndefined();
    }
  });

  it("replays a seed exactly, and another differently", async () => {
    const [first, again, other] = [await simulate(7), await simulate(7), await simulate(8)];
    expect(first.history.length).toBeGreaterThan(10);
    expect(again).toEqual(first);
    expect(other.history).not.toEqual(first.history);
  });
});
