import fc from "fast-check";
import { expect, it } from "vitest";
import { Deadlines } from "./deadlines.ts";

it("gives exactly the due keys, and never promises a later start than the true one", () => {
  const time = fc.oneof(fc.nat(50), fc.constant(Infinity));
  const steps = fc.array(fc.record({ key: fc.constantFrom("a", "b", "c", "d"), time, now: fc.nat(50) }), {
    minLength: 1,
  });
  const property = fc.property(steps, (list) => {
    const deadlines = new Deadlines();
    const truth = new Map();
    for (const { key, time, now } of list) {
      deadlines.set(key, time);
      truth.set(key, time);
      const due = [...truth.keys()].filter((one) => truth.get(one) <= now);
      expect(deadlines.takeDue(now).sort()).toEqual(due.sort());
      for (const one of due) truth.delete(one);
      expect(deadlines.earliest).toBeGreaterThan(now);
      expect(deadlines.earliest).toBeLessThanOrEqual(Math.min(...truth.values()));
    }
  });
  fc.assert(property, { seed: 1 });
});
