// The files that `docker compose up` would read.
import { existsSync } from "node:fs";
import { delimiter, dirname, join, resolve } from "node:path";
import { Report } from "../reader/report.ts";
import { shownPath } from "../reader/source.ts";
import type { ReadOptions } from "../reader/stack-draft.ts";
import { variablesIn } from "./load.ts";

const MAIN = ["compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"];
const OVERRIDES = ["compose", "docker-compose"].flatMap((stem) => [`${stem}.override.yml`, `${stem}.override.yaml`]);

function nearest(folder: string): string[] {
  const present = (names: string[]) => names.map((name) => join(folder, name)).find((path) => existsSync(path));
  const main = present(MAIN);
  if (main) return [main, present(OVERRIDES) ?? []].flat();
  return dirname(folder) === folder ? [] : nearest(dirname(folder));
}

/** Those that COMPOSE_FILE lists, or else the ones in the folder or the nearest above it. */
export function defaultFiles(folder: string, options: ReadOptions): string[] {
  // Whatever is wrong with .env is told when the project is read.
  const report = new Report();
  const lookup = report.attempt(() => variablesIn({ report, file: ".env", folder }, options));
  const variable = (name: string) => lookup?.(name) ?? options.environment[name];
  const listed = variable("COMPOSE_FILE")
    ?.split(variable("COMPOSE_PATH_SEPARATOR") || delimiter)
    .filter(Boolean);
  return (listed?.length ? listed : nearest(folder)).map((path) => shownPath(resolve(folder, path)));
}
