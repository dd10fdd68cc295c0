// Builds what the Worker embeds and serves: the dashboard, and the agent with its installer.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { build } from "esbuild";
import buildDashboard from "../dashboard/build.mjs";
import { forNode, writeOutput } from "./bundling.mjs";

const AGENT = "muster-agent.mjs";

async function buildAgent() {
  const options = { ...forNode, entryPoints: ["agent/bin.ts"], outfile: `dist/${AGENT}`, minify: true };
  const [agent] = (await build(options)).outputFiles;
  const downloads = {
    "install.sh": await readFile("install/install.sh", "utf8"),
    [AGENT]: agent.text,
    [`${AGENT}.sha256`]: `${createHash("sha256").update(agent.contents).digest("hex")}  ${AGENT}\n`,
  };
  await writeOutput(agent);
  await writeOutput({ path: "dist/downloads.json", text: JSON.stringify(downloads) });
}

export default async function buildEmbedded() {
  await Promise.all([buildDashboard(), buildAgent()]);
}
