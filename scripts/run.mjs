// node scripts/run.mjs FILE.ts [ARG…]: runs a TypeScript program, which Node 20 can't do by itself.
import { mkdirSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

const [entry] = process.argv.splice(2, 1);
// Inside node_modules, so that the bundle finds the packages that it imports.
const outfile = resolve(`node_modules/.cache/muster/${process.pid}.mjs`);
mkdirSync(resolve(outfile, ".."), { recursive: true });
process.on("exit", () => rmSync(outfile, { force: true }));

await build({ entryPoints: [entry], outfile, bundle: true, packages: "external", platform: "node", format: "esm" });
await import(pathToFileURL(outfile).href);
