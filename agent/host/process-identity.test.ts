import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, it, onTestFinished, vi } from "vitest";
import { bootId, startTimeOf } from "./process-identity.ts";

it("gives a live process a start time that stays the same", () => {
  expect(startTimeOf(process.pid)).toMatch(/\d/);
  expect(startTimeOf(process.pid)).toBe(startTimeOf(process.pid));
  expect(bootId()).not.toBe("");
});

it("takes a zombie for ended", async () => {
  const parent = spawn("sh", ["-c", "sleep 0.1 & echo $!; exec sleep 600"]);
  onTestFinished(() => parent.kill());
  const zombie = Number(await once(parent.stdout, "data"));
  await vi.waitFor(() => expect(startTimeOf(zombie)).toBeUndefined(), 10_000);
});

it.each([0, -1, 1.5, Number.NaN])("finds no process %d", (pid) => {
  expect(startTimeOf(pid)).toBeUndefined();
});
