// What `convert` says of a file's builds, which its output can't hold.

import { existsSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { isFolder } from "./compose/local-files.ts";
import { type Build, servicesOf } from "./reader/build.ts";

/** Docker also looks for the second, and Podman for the third. */
const DOCKERFILES = ["Dockerfile", "dockerfile", "Containerfile"];

function whatIsMissing({ context, dockerfile, dockerfileInline }: Build): string | undefined {
  if (!isAbsolute(context)) return undefined;
  if (!isFolder(context)) return `its context, ${context}, isn't a folder`;
  if (dockerfileInline !== undefined) return undefined;
  const candidates = dockerfile ? [dockerfile] : DOCKERFILES.map((name) => join(context, name));
  return candidates.some((path) => existsSync(path)) ? undefined : `there is no ${candidates[0]}`;
}

export function buildNotes(build: Build): string[] {
  const missing = whatIsMissing(build);
  const apply = `"muster apply${build.isOptional ? " --build" : ""}"`;
  return [
    ...servicesOf(build).map(
      (name) => `${name} is built by ${apply} of the Compose file: this output only names an image, and builds nothing`,
    ),
    ...(missing
      ? [`${build.service} can't be built here, since ${missing}: add it, or mend the path under build`]
      : []),
  ];
}
