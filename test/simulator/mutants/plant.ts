import { readFile, rm } from "node:fs/promises";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import type { Outcome } from "../simulate.ts";
import type { Mutant } from "./mutants.ts";

let bundles = 0;

export async function mutate({ bug, file, find, replace }: Mutant): Promise<string> {
  const parts = (await readFile(file, "utf8")).split(find);
  if (parts.length !== 2) throw new Error(`"${bug}" matches ${file} in ${parts.length - 1} places, not one`);
  return parts.join(replace);
}

/** Runs seeds against a bundle that has the bug, until a check fails. */
export async function hunt(mutant: Mutant, maxSeeds: number): Promise<Outcome | undefined> {
  const contents = await mutate(mutant);
  const outfile = resolve(`node_modules/.cache/muster/mutant-${process.pid}-${bundles++}.mjs`);
  await build({
    entryPoints: ["test/simulator/simulate.ts"],
    outfile,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    plugins: [
      {
        name: "plant",
        setup: (bundler) =>
          bundler.onLoad({ filter: /\.ts$/ }, ({ path }) =>
            path === resolve(mutant.file) ? { contents, loader: "ts" } : undefined,
          ),
      },
    ],
  });
  const { simulate } = await import(pathToFileURL(outfile).href);
  await rm(outfile);
  for (let seed = 1; seed <= maxSeeds; seed++) {
    const outcome: Outcome = await simulate(seed);
    if (outcome.violation) return outcome;
  }
  return undefined;
}
