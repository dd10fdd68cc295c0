// Installs the dependencies if they are missing, then builds. `npm start`, `npm test` and installs
// from git all come through here, so a fresh clone needs no other step.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

if (!existsSync("node_modules/esbuild")) {
  // The flags undo what an outer `npm install --global` or `--omit=dev` leaves in the environment.
  const flags = ["--global=false", "--prefix", ".", "--include=dev", "--ignore-scripts"];
  execFileSync("npm", ["ci", ...flags], { stdio: ["ignore", process.stderr, process.stderr] });
}

await import("./build.mjs");
