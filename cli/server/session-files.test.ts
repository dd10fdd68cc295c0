import { mkdirSync, mkdtempSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { removeEndedSessions } from "./session-files.ts";

it("removes the files of sessions that have ended, and no others", async () => {
  const data = mkdtempSync(join(tmpdir(), "muster-"));
  onTestFinished(() => rmSync(data, { recursive: true }));
  const folder = join(data, "objects/muster-sessions");
  mkdirSync(folder, { recursive: true });
  const [ended, open] = ["a", "b"].map((digit) => `${digit.repeat(64)}.sqlite`);
  for (const name of [ended, `${ended}-wal`, open, `${open}-wal`, "metadata.sqlite"]) {
    writeFileSync(join(folder, name), "");
    if (name !== `${open}-wal`) utimesSync(join(folder, name), 0, 0);
  }
  await removeEndedSessions(data);
  expect(readdirSync(folder)).toEqual([open, `${open}-wal`, "metadata.sqlite"]);
});
