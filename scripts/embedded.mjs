// Builds what the Worker embeds and serves: the dashboard, the agent with its installer, and the API's description.
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { build } from "esbuild";
import buildDashboard from "../dashboard/build.mjs";
import { forNode, shared, writeOutput } from "./bundling.mjs";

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

async function buildOpenApi() {
  const [program] = (await build({ ...shared, entryPoints: ["worker/api/openapi.ts"] })).outputFiles;
  const { openApiText } = await import(
    `data:text/javascript;base64,${Buffer.from(program.contents).toString("base64")}`
  );
  await writeOutput({ path: "dist/openapi-text.json", text: JSON.stringify({ text: openApiText() }) });
}

export default async function buildEmbedded() {
  await Promise.all([buildDashboard(), buildAgent(), buildOpenApi()]);
}
