import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { layersConfig } from "../scripts/layers.ts";

/** Whether the linter lets a file at `path` import `target`. */
function allows(path, target) {
  const folder = mkdtempSync(join(tmpdir(), "muster-layers-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  for (const name of ["biome.json", "biome.layers.json", ".gitignore"]) cpSync(name, join(folder, name));
  mkdirSync(dirname(join(folder, path)), { recursive: true });
  symlinkSync(resolve("node_modules"), join(folder, "node_modules"));
  writeFileSync(join(folder, path), `export type { Thing } from "${target}";\n`);
  const { stderr, stdout } = spawnSync(resolve("node_modules/.bin/biome"), ["lint", path], {
    cwd: folder,
    encoding: "utf8",
  });
  expect(stdout + stderr).toContain("Checked 1 file");
  return !stderr.includes("noRestrictedImports");
}

it('biome.layers.json is current, or needs "npm run generate"', () => {
  expect(readFileSync("biome.layers.json", "utf8")).toBe(layersConfig());
});

it.each([
  ["worker/core/rollout/a.ts", "../scheduler/b.ts", true],
  ["worker/core/scheduler/a.ts", "../rollout/b.ts", false],
  ["worker/core/views/a.ts", "../../../schemas/api/b.ts", true],
  ["worker/core/views/a.ts", "../../cluster/storage/b.ts", false],
  ["worker/core/views/a.ts", "node:fs", false],
  ["worker/cluster/transactions/a.ts", "../dispatcher/b.ts", false],
  ["worker/cluster/storage/a.ts", "../cluster.ts", false],
  ["worker/api/routes/a.ts", "../../core/state/b.ts", false],
  ["agent/network/a.ts", "./dns/b.ts", true],
  ["agent/platform/a.ts", "../network/b.ts", false],
  ["cli/commands/a.ts", "../../worker/index.ts", false],
  ["agent/unlisted/a.ts", "../platform/b.ts", false],
])("%s may import %s: %s", (path, target, isAllowed) => {
  expect(allows(path, target)).toBe(isAllowed);
});
