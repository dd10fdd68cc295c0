import { chmod, mkdir, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { build } from "esbuild";
import buildDashboard from "../dashboard/build.mjs";

const shared = { bundle: true, format: "esm", write: false, logLevel: "warning" };

const forNode = {
  ...shared,
  platform: "node",
  target: "node20",
  // Bundled CommonJS libraries call require, which an ES module lacks.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
};

// First, because the Worker embeds it.
await buildDashboard();

const results = await Promise.all([
  build({
    ...shared,
    entryPoints: ["worker/index.ts"],
    outfile: "dist/worker.js",
    conditions: ["workerd"],
    external: ["cloudflare:workers"],
  }),
  build({ ...forNode, entryPoints: ["agent/bin.ts"], outfile: "dist/muster-agent.mjs", minify: true }),
  build({
    ...forNode,
    entryPoints: { muster: "cli/bin.ts" },
    outdir: "dist",
    splitting: true,
    chunkNames: "cli-[name]-[hash]",
    external: ["miniflare"],
  }),
]);

// `npx muster` builds again while `npm start` runs from these files, so each is replaced whole.
for (const { path, contents, text } of results.flatMap((result) => result.outputFiles)) {
  const draft = `${path}.${process.pid}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, contents);
  if (text.startsWith("#!")) await chmod(draft, 0o755);
  await rename(draft, path);
}
