// Installs the dependencies if they are missing, then builds. `npm start`, `npm test` and installs
// from git all come through here, so a fresh clone needs no other step.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, statSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

if (!existsSync("node_modules/esbuild")) {
  // The flags undo what an outer `npm install --global` or `--omit=dev` leaves in the environment.
  const flags = ["--global=false", "--prefix", ".", "--include=dev", "--ignore-scripts"];
  execFileSync("npm", ["ci", ...flags], { stdio: ["ignore", process.stderr, process.stderr] });
}

// `npx muster` comes through here before every command, so a build that is current is kept.
const sources = ["schemas", "streams", "worker", "agent", "client", "cli", "dashboard", "install", "scripts"].flatMap(
  (folder) => [folder, ...readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`)],
);
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.ctimeMs ?? 0;
const builtAt = changedAt("dist/muster.js");
const isStale = [...sources, "package-lock.json"].some((path) => changedAt(path) >= builtAt);
if (isStale || process.argv.includes("--force")) await import("./build.mjs");
