// In development, a service's source is mounted over the copy that its image was built with.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { Field } from "../reader/field.ts";
import { buildFolderOf } from "./build.ts";
import { isEmptyFolder, isWithin, type LocalBind } from "./data-folders.ts";
import { localPath } from "./project.ts";

const SOURCE_NAMES = /^(?:src|source|app|lib|cmd|pkg|internal|components|pages)$/;
const PROJECT_FILES = `Dockerfile package.json package-lock.json yarn.lock pnpm-lock.yaml go.mod pyproject.toml
  requirements.txt Cargo.toml pom.xml build.gradle Gemfile composer.json`.split(/\s+/);

/** The build's context, a folder around it, or what is inside it and is named or furnished as source. */
export function isSource(service: Field, { field, source }: LocalBind): boolean {
  const [context, path] = [buildFolderOf(service), localPath(field, source)];
  if (context === undefined) return false;
  if (isWithin(context, path)) return true;
  if (!isWithin(path, context)) return false;
  const name = basename(path);
  if (PROJECT_FILES.some((file) => name === file || existsSync(join(path, file)))) return true;
  // Without the context, there is only the name to go by.
  return SOURCE_NAMES.test(name) && (!existsSync(context) || (existsSync(path) && !isEmptyFolder(path)));
}

/** What the Dockerfile could copy, be it source or settings. */
export function isInContext(service: Field, { field, source }: LocalBind): boolean {
  const [context, path] = [buildFolderOf(service), localPath(field, source)];
  return context !== undefined && isWithin(path, context) && existsSync(path);
}

/** A volume there shields what the image has installed from a mount of the source. */
export const shieldsFrom = (source: { target: string }, target: string) =>
  target.startsWith(`${source.target}/`) || target.endsWith("/node_modules");

export const adviceOnSource = ({ target }: LocalBind) =>
  `have the Dockerfile COPY it to ${target}, and move this mount to a file that only docker compose is given`;
