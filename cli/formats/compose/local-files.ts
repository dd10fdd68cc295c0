// A relative bind means a path on the author's machine, which the nodes lack. Its files travel as configs.
import { existsSync, readdirSync, type Stats, statSync } from "node:fs";
import { join, posix, relative, sep } from "node:path";
import { LIMITS } from "../../../schemas/primitives/limits.ts";
import type { SpecPatch } from "../reader/draft.ts";
import type { Field } from "../reader/field.ts";
import { FILE_LIMITS } from "../reader/limits.ts";
import { FieldError } from "../reader/report.ts";
import { causeOf, readBytes } from "../reader/source.ts";
import { nameForPath } from "../reader/stack-draft.ts";
import type { LocalBind } from "./data-folders.ts";
import { type Context, localPath } from "./project.ts";

/** What keeps an empty folder in Git, or a file manager leaves there. */
export const isFiller = (path: string) => /\.(?:gitkeep|keep|gitignore|DS_Store)$/.test(path);

export const isFolder = (path: string) => existsSync(path) && statSync(path).isDirectory();

function filesToSend(field: Field, source: string, target: string) {
  const cannot = (why: string) =>
    field.refuse(
      `${source} is a path on this machine, and can't be sent to the nodes (${why}): use a named volume, or an absolute path on the nodes`,
    );
  const look = <T>(read: () => T): T => {
    try {
      return read();
    } catch (error) {
      return cannot(causeOf(error));
    }
  };

  let seen = 0;
  function filesIn(path: string, target: string): { path: string; target: string; stats: Stats }[] {
    if (++seen > FILE_LIMITS.filesPerBind) cannot(`it holds more than ${FILE_LIMITS.filesPerBind} files and folders`);
    const stats = look(() => statSync(path));
    if (stats.isDirectory()) {
      const names = look(() => readdirSync(path)).sort();
      return names.flatMap((name) => filesIn(join(path, name), posix.join(target, name)));
    }
    if (!stats.isFile()) cannot("only plain files can");
    if (stats.size > LIMITS.valueBytes) cannot(`it holds a file of more than ${LIMITS.valueBytes} bytes`);
    return [{ path, target, stats }];
  }

  const files = filesIn(localPath(field, source), target);
  if (files.every(({ path }) => isFiller(path))) cannot("it is an empty folder, and mounted read-only");
  return files;
}

export function canTravel(field: Field, source: string, target: string): boolean {
  try {
    return filesToSend(field, source, target).length > 0;
  } catch (error) {
    if (error instanceof FieldError) return false;
    throw error;
  }
}

export function carryFiles({ stack, model }: Context, { field, source, target, readOnly }: LocalBind): SpecPatch {
  const files = filesToSend(field, source, target);
  const forWriting =
    !readOnly && isFolder(localPath(field, source))
      ? `. If it must write there, mount a named volume instead, as in data:${target}, which starts without these files`
      : "";
  field.note(
    `${source} travels as read-only configs: the task can't write to its files, and a change takes another apply${forWriting}`,
  );
  return {
    configs: files.map(({ path, target, stats }) => {
      const name = nameForPath(stack.name, relative(model.origin.folder, path).replaceAll(sep, "/"));
      stack.addValue(field, "config", name, readBytes(path, field, LIMITS.valueBytes));
      return { source: name, target, mode: stats.mode & 0o100 ? 0o555 : undefined };
    }),
  };
}
