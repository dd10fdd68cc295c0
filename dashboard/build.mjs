// Bundles the dashboard into dist/dashboard.json, which the Worker imports and serves.
import { createHash } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { basename, extname } from "node:path";
import { build } from "esbuild";

const OUTPUT = "dist/dashboard.json";

const MEDIA_TYPES = { ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml" };

export default async function buildDashboard() {
  const { outputFiles } = await build({
    entryPoints: ["dashboard/main.tsx", "dashboard/styles/index.css", "dashboard/icon.svg"],
    entryNames: "[name]",
    outdir: "assets",
    loader: { ".svg": "copy" },
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox124", "safari17.5"],
    write: false,
    logLevel: "warning",
  });

  let page = await readFile("dashboard/index.html", "utf8");
  const assets = outputFiles.map(({ path, text }) => {
    // Named by its content, so that a browser may keep it for ever.
    const name = `${createHash("sha256").update(text).digest("hex").slice(0, 12)}-${basename(path)}`;
    page = page.replace(`/assets/${basename(path)}`, `/assets/${name}`);
    return { name, type: MEDIA_TYPES[extname(path)], text };
  });

  // Replaced whole, because another build may be reading it.
  const draft = `${OUTPUT}.${process.pid}`;
  await mkdir("dist", { recursive: true });
  await writeFile(draft, JSON.stringify({ page, assets }));
  await rename(draft, OUTPUT);
}
