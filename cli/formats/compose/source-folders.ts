// In development, a service's source is mounted over the copy that its image was built with.
import { existsSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import type { Field } from "../reader/field.ts";
import { buildFolderOf } from "./build.ts";
import { isWithin, type LocalBind } from "./data-folders.ts";
import { localPath } from "./project.ts";

const SOURCE_NAMES = /^(?:src|source|app|lib|cmd|pkg|internal|components|pages)$/;
const PROJECT_FILES =
  "Dockerfile package.json go.mod pyproject.toml requirements.txt Cargo.toml pom.xml build.gradle Gemfile composer.json";

/** The build's context, a folder around it, or one inside it that is named or furnished as source. */
export function isSourceFolder(service: Field, { field, source }: LocalBind): boolean {
  const [context, path] = [buildFolderOf(service), localPath(field, source)];
  if (context === undefined) return false;
  if (isWithin(context, path)) return true;
  if (!isWithin(path, context) || (existsSync(path) && !statSync(path).isDirectory())) return false;
  return SOURCE_NAMES.test(basename(path)) || PROJECT_FILES.split(" ").some((name) => existsSync(join(path, name)));
}

export const adviceOnSource = ({ target }: LocalBind) =>
  `have the Dockerfile COPY it to ${target}, and move this mount to a file that only docker compose is given`;
