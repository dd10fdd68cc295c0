import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, it } from "vitest";
import { lookAtPath } from "./lookups.ts";

const root = mkdtempSync(join(tmpdir(), "muster-lookups-"));
const server = createServer();

beforeAll(async () => {
  for (const folder of ["empty/a/b", "disk/lost+found", "deep/a/b"]) mkdirSync(join(root, folder), { recursive: true });
  for (const file of ["deep/a/b/.file", "disk/lost+found/1"]) writeFileSync(join(root, file), "");
  symlinkSync("deep", join(root, "link"));
  await once(server.listen(join(root, "socket")), "listening");
});

afterAll(() => {
  server.close();
  rmSync(root, { recursive: true });
});

it.each([
  ["missing", "nothing"],
  ["empty", "nothing"],
  ["disk", "nothing"],
  ["deep/a/b/.file/below", "nothing"],
  ["deep", "data"],
  ["link", "data"],
  ["deep/a/b/.file", "data"],
  ["socket", "special"],
])("finds at %s: %s", async (path, finding) => {
  expect(await lookAtPath(join(root, path))).toBe(finding);
});
