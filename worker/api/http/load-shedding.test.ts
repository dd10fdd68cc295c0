import { expect, it, onTestFinished, vi } from "vitest";
import { unlessBacklogged } from "./load-shedding.ts";

const call = (cluster, holdMs = 0) => unlessBacklogged(cluster, holdMs, async (isBacklogged) => ({ isBacklogged }));

/** Returns what lets them end. */
function stall(cluster, count, holdMs) {
  const { promise, resolve } = Promise.withResolvers();
  const calls = Array.from({ length: count }, () => unlessBacklogged(cluster, holdMs, () => promise));
  return () => Promise.all([resolve(undefined), ...calls]);
}

it("refuses calls to a cluster that is far behind, and to no other, and tells it once it has caught up", async () => {
  const end = stall("slow", 200, 0);
  for (const holdMs of [0, 3_000]) await expect(call("slow", holdMs)).rejects.toMatchObject({ code: "overloaded" });
  expect(await call("other")).toEqual({ isBacklogged: false });
  await end();
  expect([await call("slow"), await call("slow")]).toEqual([{ isBacklogged: true }, { isBacklogged: false }]);
});

it("counts polls only once they are late, and forgets those that were canceled", async () => {
  const now = vi.spyOn(Date, "now").mockReturnValue(0);
  onTestFinished(() => now.mockRestore());
  const end = stall("polled", 300, 3_000);
  now.mockReturnValue(4_000);
  expect(await call("polled")).toEqual({ isBacklogged: false });
  now.mockReturnValue(4_001);
  await expect(call("polled")).rejects.toMatchObject({ code: "overloaded" });
  now.mockReturnValue(13_001);
  expect(await call("polled")).toEqual({ isBacklogged: true });
  await end();
});
