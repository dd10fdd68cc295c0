// Bundles the dashboard into dist/dashboard.json, which the Worker imports and serves.
import { createHash } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { basename, extname } from "node:path";
import { build } from "esbuild";
import { xtermWithinPolicy } from "./terminal/xterm-within-policy.mjs";

const OUTPUT = "dist/dashboard.json";

const MEDIA_TYPES = { ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

async function bundle(entryPoints, options) {
  const { outputFiles } = await build({
    entryPoints,
    entryNames: "[name]",
    outdir: "assets",
    loader: { ".svg": "copy" },
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox124", "safari17.5"],
    write: false,
    logLevel: "warning",
    ...options,
  });
  return outputFiles.map(({ path, text }) => {
    // Named by its content, so that a browser may keep it for ever.
    const name = `${createHash("sha256").update(text).digest("hex").slice(0, 12)}-${basename(path)}`;
    return { name, type: MEDIA_TYPES[extname(path)], text };
  });
}

const plainName = (name) => name.slice(name.indexOf("-") + 1);

export default async function buildDashboard() {
  // These come first, because the main script holds their names.
  const onDemand = await bundle(["dashboard/terminal/screen.ts", "dashboard/styles/screen.css"], {
    plugins: [xtermWithinPolicy],
  });
  const paths = Object.fromEntries(onDemand.map(({ name }) => [extname(name), `/assets/${name}`]));
  const atOnce = await bundle(["dashboard/main.tsx", "dashboard/styles/index.css", "dashboard/icon.svg"], {
    define: { SCREEN_SCRIPT: JSON.stringify(paths[".js"]), SCREEN_STYLES: JSON.stringify(paths[".css"]) },
    external: ["/assets/*"],
  });

  let page = await readFile("dashboard/index.html", "utf8");
  for (const { name } of atOnce) page = page.replace(`/assets/${plainName(name)}`, `/assets/${name}`);

  // Replaced whole, because another build may be reading it.
  const draft = `${OUTPUT}.${process.pid}`;
  await mkdir("dist", { recursive: true });
  await writeFile(draft, JSON.stringify({ page, assets: [...atOnce, ...onDemand] }));
  await rename(draft, OUTPUT);
}
