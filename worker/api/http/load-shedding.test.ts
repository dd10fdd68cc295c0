import { expect, it } from "vitest";
import { unlessBacklogged } from "./load-shedding.ts";

it("refuses calls to a cluster that is far behind, and to no other, until it has caught up", async () => {
  const { promise: stalled, resolve } = Promise.withResolvers();
  const calls = Array.from({ length: 200 }, () => unlessBacklogged("slow", () => stalled));
  await expect(unlessBacklogged("slow", async () => "ok")).rejects.toMatchObject({ code: "overloaded" });
  expect(await unlessBacklogged("other", async () => "ok")).toBe("ok");
  resolve(undefined);
  await Promise.all(calls);
  expect(await unlessBacklogged("slow", async () => "ok")).toBe("ok");
});
