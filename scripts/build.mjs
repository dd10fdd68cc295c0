import { chmod, mkdir, readdir, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname } from "node:path";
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
    // Both load files of their own at run time.
    external: ["miniflare", "@cdktn/hcl2json"],
  }),
]);

// A build may happen while `npm start` runs from these files, so each is replaced whole.
const outputs = results.flatMap((result) => result.outputFiles);
for (const { path, contents, text } of outputs) {
  const draft = `${path}.${process.pid}`;
  await mkdir(dirname(path), { recursive: true });
  await writeFile(draft, contents);
  if (text.startsWith("#!")) await chmod(draft, 0o755);
  await rename(draft, path);
}

// Chunks are named by their content, so those of earlier builds would pile up.
const current = new Set(outputs.map(({ path }) => basename(path)));
for (const name of await readdir("dist")) {
  if (/^cli-.*\.js$/.test(name) && !current.has(name)) await rm(`dist/${name}`, { force: true });
}
