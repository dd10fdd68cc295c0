import fc from "fast-check";
import { expect, it } from "vitest";
import { Queues } from "./queues.ts";

it("gives its members in the order of their numbers, whatever has come and gone", () => {
  const step = fc.record({ joins: fc.boolean(), number: fc.integer({ min: 1, max: 12 }) });
  fc.assert(
    fc.property(fc.array(step, { minLength: 30 }), (steps) => {
      const [queues, numbers] = [new Queues(), new Set<number>()];
      for (const { joins, number } of steps) {
        const change = joins ? "add" : "delete";
        queues[change]("web", `web/${number}`);
        numbers[change](number);
        expect([...queues.inOrder("web")]).toEqual([...numbers].sort((a, b) => a - b).map((one) => `web/${one}`));
      }
    }),
  );
});
