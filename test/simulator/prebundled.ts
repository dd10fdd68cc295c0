// Vitest's module runner turns each use of an imported name into a call of a getter, and a simulated world does little
// else than use them. So what its tests import is bundled once, and loaded by Node itself.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { build } from "esbuild";
import type { Plugin } from "vitest/config";
import { BUNDLES, BUNDLING } from "./bundling.ts";

/** Only the module runner can replace an export, so a test that may spy on one is left to it. */
const takesWholeModule = (test: string) => /^import \* as /m.test(readFileSync(test, "utf8"));

const TESTS = ["test/scenarios", "test/simulator"]
  .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: "utf8" }).map((name) => resolve(folder, name)))
  .filter((path) => path.endsWith(".test.ts") && !takesWholeModule(path));

const importsOf = (test: string) =>
  Array.from(readFileSync(test, "utf8").matchAll(/ from "(\.[^"]+)";$/gm), ([, path = ""]) =>
    resolve(dirname(test), path),
  );

/** The entries share their chunks, so each module still exists once. */
async function bundle(): Promise<string> {
  mkdirSync(BUNDLES, { recursive: true });
  const outdir = mkdtempSync(join(BUNDLES, "tests-"));
  process.on("exit", () => rmSync(outdir, { recursive: true, force: true }));
  const entryPoints = [...new Set(TESTS.flatMap(importsOf))];
  const outExtension = { ".js": ".mjs" };
  await build({ ...BUNDLING, entryPoints, outdir, outbase: ".", outExtension, splitting: true, sourcemap: "linked" });
  return outdir;
}

let bundled: Promise<string> | undefined;

export function prebundled(): Plugin {
  let isWatching = false;
  return {
    name: "prebundled",
    enforce: "pre",
    configureVitest({ vitest }) {
      // A watcher has to see the sources.
      isWatching = vitest.config.watch;
    },
    async resolveId(source, importer) {
      if (isWatching || !importer || !TESTS.includes(importer) || !source.startsWith(".")) return undefined;
      bundled ??= bundle();
      return join(await bundled, relative(".", resolve(dirname(importer), source)).replace(/\.ts$/, ".mjs"));
    },
  };
}
