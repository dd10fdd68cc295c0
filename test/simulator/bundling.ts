import { resolve } from "node:path";
import type { BuildOptions } from "esbuild";

/** Inside node_modules, so that a bundle finds the packages that it imports. */
export const BUNDLES = resolve("node_modules/.cache/muster");

export const BUNDLING = {
  bundle: true,
  packages: "external",
  platform: "node",
  format: "esm",
  // Node 20 is slow to add fields to an object that began as a spread, and quicker with esbuild's helper.
  supported: { "object-rest-spread": false },
} satisfies BuildOptions;
