import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { buildSync } from "esbuild";
import type { Version } from "../backup/large-export.ts";

export const RELEASE = { name: "0.1.0", commit: "c8b0a8a5fa958ee08a87c8e4c010ab6fadcfe901" };

/** Inside node_modules, so that its source finds the packages that it imports. */
const FOLDER = resolve("node_modules/.cache/muster", RELEASE.commit);

/** The release's code, by the names that it has today. */
const VERSION_ENTRY = `
  import { Cluster as Released } from "./worker/cluster/cluster.ts";
  export class Cluster extends Released {
    dispatcher = { sync: ({ grant, keys, request }, reply) => this.agents.sync(grant, keys, request, reply) };
  }
  export { ServiceSpec } from "./schemas/spec.ts";
  export { FEATURES } from "./schemas/template.ts";
`;

/** Builds the release from git's history, with its own build script. */
export async function buildRelease(): Promise<{ bundle: string; version: Version }> {
  const [bundle, outfile] = [join(FOLDER, "dist/worker.js"), join(FOLDER, "version.mjs")];
  if (!existsSync(outfile)) {
    mkdirSync(FOLDER, { recursive: true });
    const archive = execFileSync("git", ["archive", RELEASE.commit], { maxBuffer: Infinity });
    execFileSync("tar", ["-x"], { cwd: FOLDER, input: archive });
    execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: FOLDER, stdio: "inherit" });
    const stdin = { contents: VERSION_ENTRY, resolveDir: FOLDER };
    buildSync({ stdin, outfile, bundle: true, packages: "external", platform: "node", format: "esm" });
  }
  return { bundle, version: await import(pathToFileURL(outfile).href) };
}
