import { expect, it } from "vitest";
import type { Rollout, Service } from "../../schemas/api/service.ts";
import { verdictOn } from "./verdict.ts";

const CHANGED = { id: "a", revision: 2, state: "converging", rollout: null, job: null } as Service;
const undoing = (rolledBackFrom: number, failure: string | null) => ({ rolledBackFrom, failure }) as Rollout;
const run = (exitCode: number | null) => ({ run: 1, exitCode, nextRunAt: null });

it.each<[string, Partial<Service>, string | undefined]>([
  ["work under way", {}, undefined],
  ["convergence", { state: "converged" }, "converged"],
  ["a paused rollout", { state: "blocked" }, "blocked"],
  ["Muster's rollback, while it goes on", { revision: 3, rollout: undoing(2, "crashed") }, undefined],
  ["Muster's rollback, once done", { revision: 3, state: "converged", rollout: undoing(2, "crashed") }, "rolled-back"],
  ["a rollback from before the change", { state: "converged", rollout: undoing(1, "crashed") }, "converged"],
  ["someone else's rollback", { revision: 3, state: "converged", rollout: undoing(2, null) }, "overtaken"],
  ["someone else's update", { revision: 3, state: "converged" }, "overtaken"],
  ["a new service of the same name", { id: "b", state: "converged" }, "overtaken"],
  ["a job that runs", { job: run(null) }, undefined],
  ["a job that failed", { state: "blocked", job: run(3) }, "ran"],
  ["a job with nowhere to run", { state: "blocked", job: run(null) }, "blocked"],
])("judges %s", (_title, current, kind) => {
  expect(verdictOn(CHANGED, { ...CHANGED, ...current })?.kind).toBe(kind);
});

it("waits past a run that was under way when another was asked for", () => {
  const updatedAt = "2030-01-01T00:00:00.000Z";
  const changed = { ...CHANGED, updatedAt, job: { ...run(null), nextRunAt: updatedAt } };
  expect(verdictOn(changed, { ...changed, state: "converged", job: run(0) })).toBeUndefined();
  expect(verdictOn(changed, { ...changed, job: { ...run(4), run: 2 } })).toEqual({ kind: "ran", exitCode: 4 });
});
