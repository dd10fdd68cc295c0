// node bench/run.mjs timings|soak [flags]. Node 20 can't run TypeScript, so this bundles it first.
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const [program] = process.argv.splice(2, 1);
const inRepository = (path) => new URL(`../${path}`, import.meta.url);

// Two folders deep, as test/support is, so that its way to the built CLI holds.
const bundle = inRepository(`dist/bench/${program}.mjs`);

await build({
  entryPoints: [fileURLToPath(inRepository(`bench/${program}/main.ts`))],
  outfile: fileURLToPath(bundle),
  bundle: true,
  alias: { vitest: fileURLToPath(inRepository("bench/without-vitest.ts")) },
  platform: "node",
  format: "esm",
  logLevel: "warning",
});
await import(bundle);
